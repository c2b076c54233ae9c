# A simulated cluster, of built-in resources only. The folder "cloud" stands for the cloud, and a file for a node.

locals {
  jobs    = [for name in sort(fileset("jobs", "*.json")) : jsondecode(file("jobs/${name}"))]
  job     = local.jobs[length(local.jobs) - 1]
  present = local.job.kind != "delete"
  sizes   = merge([for job in local.jobs : job.groups]...)
  nodes   = flatten([for group, size in local.sizes : [for index in range(size) : "${group}/${index}"] if local.present])
  hold    = try(local.job.parameters.hold, false) == true && local.job.attempt == 1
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
