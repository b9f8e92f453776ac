"""Take over what an old Terraform state manages: write the settings, then move the releases."""
