# Lets bubblewrap work in the Keepyard container, so that approved hooks and tools can run:
#
#   docker compose -f compose.yaml -f deploy/compose.sandbox.yaml up -d
#
# Docker's default profiles forbid the namespaces and mounts that bubblewrap makes. This lifts those profiles for the
# whole container, and adds no capability. Leave it out unless you need scripts.
services:
  keepyard:
    security_opt:
      - seccomp=unconfined
      # Ubuntu 24.04 denies user namespaces to what is unconfined. See docs/hosting/sandbox.md.
      - apparmor=${SANDBOX_APPARMOR_PROFILE:-unconfined}
      - systempaths=unconfined
