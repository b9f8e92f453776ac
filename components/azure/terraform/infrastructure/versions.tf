terraform {
  required_version = ">= 1.9"

  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.74"
    }
    external = {
      source  = "hashicorp/external"
      version = "~> 2.4"
    }
  }
}
