# A simulated cluster, of built-in resources only. The folder "cloud" stands for the cloud, and a file for a node.

locals {
  job     = jsondecode(file("job.json"))
  present = local.job.kind != "delete"
  hold    = try(local.job.parameters.hold, false) == true && local.job.attempt == 1

  # The job's spec has every group, and a group that the job does not target has the size that the cloud shows now.
  # Sizes remembered from earlier jobs would bring back a scale that failed and was canceled.
  sizes = { for name, group in local.job.spec.groups : name => group.workers }

  # A node's file holds its image: the Kubernetes version and the machine type, as JSON, with a tab between them.
  version = jsonencode(coalesce(local.job.version, "v1.34.3"))
  images = {
    for name, group in local.job.spec.groups :
    name => "${local.version}\t${jsonencode(try(group.parameters.machine_type, "small"))}"
  }
  settings = {
    for name, group in local.job.spec.groups :
    name => "\"min\": ${group.min}, \"max\": ${group.max}, \"parameters\": ${jsonencode(group.parameters)}"
  }

  # Only an upgrade and new parameters replace nodes. A scale must not go on with such work after it was canceled.
  rolled = {
    for name, image in local.images :
    name => image if local.job.kind == "upgrade" || can(local.job.change[name].parameters)
  }

  # A group keeps the nodes that it has, even if a failed apply left gaps in their numbers.
  existing = split("\n", file("nodes.txt"))
  nodes = flatten([
    for group, size in local.sizes : slice(distinct(concat(
      [for node in local.existing : node if startswith(node, "${group}/")],
      [for index in range(size) : "${group}/${index}"],
    )), 0, size)
  ])
}

# Without its state, an apply would build an adopted cluster a second time. A failed precondition fails the plan.
output "cluster" {
  value = local.job.id

  precondition {
    condition     = !try(local.job.adopted, false) || contains(split("\n", file("resources.txt")), "terraform_data.control_plane[0]")
    error_message = "This cluster was adopted, and the state in its work folder does not hold it. Import it, and retry."
  }
}

resource "terraform_data" "control_plane" {
  count = local.present ? 1 : 0

  provisioner "local-exec" {
    command = "mkdir -p cloud"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "rm -rf cloud"
  }
}

# A built-in resource cannot be updated in place, so what can change has a resource of its own.
resource "terraform_data" "control_plane_version" {
  count            = local.present ? 1 : 0
  triggers_replace = local.version
  depends_on       = [terraform_data.control_plane]

  # Values from a request reach the shell as a variable, never as part of the command.
  provisioner "local-exec" {
    command     = "printf '%s\\n' \"$VERSION\" >cloud/.version.new && mv cloud/.version.new cloud/.version"
    environment = { VERSION = local.version }
  }
}

# A group that is to be removed is absent from the spec.
resource "terraform_data" "group" {
  for_each   = local.sizes
  depends_on = [terraform_data.control_plane]

  provisioner "local-exec" {
    command     = "mkdir -p cloud/.groups \"cloud/$GROUP\""
    environment = { GROUP = each.key }
  }
  provisioner "local-exec" {
    when        = destroy
    command     = "rm -rf \"cloud/.groups/$GROUP\" \"cloud/$GROUP\""
    environment = { GROUP = each.key }
  }
}

resource "terraform_data" "group_settings" {
  for_each         = local.settings
  triggers_replace = [local.images[each.key], each.value]
  depends_on       = [terraform_data.group, terraform_data.control_plane_version]

  provisioner "local-exec" {
    command     = "printf '%s\\n' \"$IMAGE\" \"$SETTINGS\" >\"$FILE.new\" && mv \"$FILE.new\" \"$FILE\""
    environment = { FILE = "cloud/.groups/${each.key}", IMAGE = local.images[each.key], SETTINGS = each.value }
  }
}

resource "terraform_data" "node" {
  for_each   = toset(local.nodes)
  depends_on = [terraform_data.group_settings]

  provisioner "local-exec" {
    command     = "mkdir -p \"$(dirname \"$NODE\")\" && printf '%s\\n' \"$IMAGE\" >\"$NODE\""
    environment = { NODE = "cloud/${each.key}", IMAGE = local.images[dirname(each.key)] }
  }
  provisioner "local-exec" {
    when        = destroy
    command     = "rm -f \"$NODE\""
    environment = { NODE = "cloud/${each.key}" }
  }
}

# The cloud replaces a group's nodes itself, as a managed node pool does. If OpenTofu destroyed them first, an apply that
# failed would leave the group smaller, and the next job's spec would keep it so.
resource "terraform_data" "rollout" {
  for_each         = local.rolled
  triggers_replace = local.job.token
  depends_on       = [terraform_data.node, terraform_data.group_settings]

  provisioner "local-exec" {
    command     = <<-SCRIPT
      for node in "cloud/$GROUP"/*; do
        [ ! -e "$node" ] || grep -qFx -e "$IMAGE" "$node" || printf '%s\n' "$IMAGE" >"$node" || exit
      done
    SCRIPT
    environment = { GROUP = each.key, IMAGE = each.value }
  }
}

# A last step that can overrun while the cluster is healthy, as a Helm release does.
resource "terraform_data" "add_ons" {
  count      = local.present ? 1 : 0
  depends_on = [terraform_data.node]

  provisioner "local-exec" {
    command = local.hold ? "touch hold; while [ -e hold ]; do sleep 1; done" : "true"
  }
}
