"""Share running Terraform providers among all the tofu commands of one fleet command.

Stock tofu hashes a provider, starts it and reads its whole schema anew for every command. Here it
attaches to a relay, which serves a trimmed schema and passes all else on to a running provider.
"""

from bridge.pool.owner import serving, wake

__all__ = ["serving", "wake"]
