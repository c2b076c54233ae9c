// What Kubernetes accepts as names, labels and selectors. Text that matches is safe to put in a path or a selector.

const SUBDOMAIN = '[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?';
const WORD = '[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?';
const KEY = `(?:${SUBDOMAIN}/)?${WORD}`;
const VALUE = `(?:${WORD} *)?`;
const COMPARISON = `(?:[=!]?=|[<>]) *${VALUE}`;
const MEMBERSHIP = `(?<= )(?:in|notin) *\\( *${VALUE}(?:, *${VALUE})*\\) *`;
const REQUIREMENT = ` *(?:! *${KEY} *|${KEY} *(?:${COMPARISON}|${MEMBERSHIP})?)`;

export const OBJECT_NAME = new RegExp(`^${SUBDOMAIN}$`);
export const LABEL_KEY = new RegExp(`^${KEY}$`);
export const LABEL_VALUE = new RegExp(`^(?:${WORD})?$`);
export const LABEL_SELECTOR = new RegExp(`^${REQUIREMENT}(?:,${REQUIREMENT})*$`);
