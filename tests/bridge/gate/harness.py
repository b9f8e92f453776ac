"""A module whose resources are files, which a test can count."""

THINGS = """
    variable "folder" { type = string }
    variable "size" { default = 1 }
    variable "generation" { default = 0 }
    resource "terraform_data" "this" {
      count            = var.size
      input            = var.folder
      triggers_replace = var.generation
      provisioner "local-exec" { command = "touch '${self.input}/${self.id}'" }
      provisioner "local-exec" {
        when    = destroy
        command = "rm '${self.input}/${self.id}'"
      }
    }
"""


class Things:
    def __init__(self, project, folder):
        self.folder = folder
        folder.mkdir()
        project.write("m/main.tf", THINGS)

    def __len__(self):
        return len(list(self.folder.iterdir()))

    def vars(self, **given):
        return {"folder": str(self.folder), **given}

    def entry(self, **given):
        return {"source": "./m", "vars": self.vars(**given)}
