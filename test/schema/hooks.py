"""What Schemathesis cannot learn from the OpenAPI document. Every other finding fails the run."""

import os
import re

import schemathesis
from schemathesis.openapi.checks import RejectedPositiveData

# The reasons why a request that fits the schema may be refused, as patterns for the problem's `detail`.
RULES = [
    # JSON Schema cannot compare one field with another.
    r"groups\[\d+\]\.min: \d+ is above max \d+",
    r"groups\[\d+\]\.workers: \d+ is outside min \d+ and max \d+",
    r"groups\[\d+\]\.workers: must equal min \d+ in an autoscaled group",
    r"groups\[\d+\]\.name: repeats an earlier group",
    r"min: \d+ is above max \d+",
    r"workers: \d+ is outside min \d+ and max \d+",
    r"workers: must equal min \d+ in a new autoscaled group",
    # These depend on the config. The OpenAPI document needs no token, so it must not reveal the config.
    r"core: must be one of .*",
    r'groups: core ".*" lacks the feature "list", so it cannot have an autoscaled group',
    # These depend on earlier requests.
    r"group: must be one of .*",
    r"workers: \d+ is outside the group's min \d+ and max \d+",
    r"group: must be a DNS label: .*",
    r"workers: is required for a new group",
    r"workers: is required, because \d+ is outside min \d+ and max \d+",
    r'group: ".*" is the cluster.s last group, .*',
    r"version: \S+ is lower than \S+, which .*",
    r"cursor: not a nextCursor of this list with these filters",
    r"This Idempotency-Key was used with another request\.",
]


@schemathesis.hook
def filter_failure(context, failure, case, response):
    if isinstance(failure, RejectedPositiveData) and response.status_code in (400, 422):
        errors = response.json()["detail"].split("; ")
        return not all(re.fullmatch("|".join(RULES), error) for error in errors)
    return True


@schemathesis.hook
def before_call(context, case, kwargs):
    # With a made-up core, most creates would get no further than the 400.
    if case.meta and case.meta.generation.mode.is_positive and isinstance(case.body, dict):
        if len(case.body.get("core", "")) > 1:
            case.body = {**case.body, "core": "sandbox"}

    # With a made-up tenant, most requests of a tenant's token would get no further than the 403.
    if case.meta and case.meta.generation.mode.is_positive and case.headers:
        if case.headers.get("Authorization") != "Bearer token-of-staff":
            case.headers.pop("Dogwatch-Tenant", None)

    # With a made-up operation, these routes would get no further than the 404.
    if case.meta and case.meta.generation.mode.is_positive and case.path.endswith(("/logs", "/run")):
        case.path_parameters = {"id": os.environ["OPERATION_ID"]}

    # A long poll would waste the run's time, so set `wait` to 0. Invalid values stay, because the API must refuse them.
    limit = next((p.definition["schema"]["maximum"] for p in case.operation.query if p.name == "wait"), None)
    if limit and "after" in (case.query or {}):
        wait = str(case.query.get("wait", limit))
        if re.fullmatch(r"[0-9]{1,9}", wait) and 1 < int(wait) <= limit:
            case.query = {**case.query, "wait": 0}
