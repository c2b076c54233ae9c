# A simulated cluster, of built-in resources only. The folder "cloud" stands for the cloud, and a file for a node.

locals {
  job     = jsondecode(file("job.json"))
  present = local.job.kind != "delete"
  hold    = try(local.job.parameters.hold, false) == true && local.job.attempt == 1

  # The job's spec has every group, and a group that the job does not target has the size that the cloud shows now.
  # Sizes remembered from earlier jobs would bring back a scale that failed and was canceled.
  sizes = { for name, group in local.job.spec.groups : name => group.workers }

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

resource "terraform_data" "node" {
  for_each   = toset(local.nodes)
  depends_on = [terraform_data.control_plane]

  # Values from a request reach the shell as a variable, never as part of the command.
  provisioner "local-exec" {
    command     = "mkdir -p \"$(dirname \"$NODE\")\" && touch \"$NODE\""
    environment = { NODE = "cloud/${each.key}" }
  }
  provisioner "local-exec" {
    when        = destroy
    command     = "rm -f \"$NODE\""
    environment = { NODE = "cloud/${each.key}" }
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
