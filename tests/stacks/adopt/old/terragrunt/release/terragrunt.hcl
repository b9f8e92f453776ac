include "root" {
  path = find_in_parent_folders("root.hcl")
}

dependency "role" {
  config_path = "../role"
}

inputs = {
  role = dependency.role.outputs.arn
}
