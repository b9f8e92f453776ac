output "text" { value = "old" }
