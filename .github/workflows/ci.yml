name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # Ubuntu packages Chromium only as a snap, so the browser tests use the runner's Chrome.
      CHROMIUM: /usr/bin/google-chrome
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements.lock
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install micromamba, with which .ci/install gets Postgres, Caddy, Meilisearch and others
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Allow the user namespaces that bubblewrap needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements.lock
      - run: pip install -q -c requirements.lock -e '.[test]'
      - run: docker compose build
      - name: A team's day in the containers
        run: pytest tests/deploy/test_day.py --compose -k works_a_day
      - name: The manual's remedy for the sandbox, on a host that still restricts user namespaces
        env:
          COMPOSE_FILE: compose.yaml:deploy/compose.sandbox.yaml
          SANDBOX_APPARMOR_PROFILE: keepyard
          KEEPYARD_SEMANTIC: never
        run: |
          sudo install -m 644 deploy/keepyard.apparmor /etc/apparmor.d/keepyard
          sudo apparmor_parser -r /etc/apparmor.d/keepyard
          docker compose up -d --wait keepyard
          docker compose exec -T keepyard keepyard doctor | tee doctor.txt
          grep -q 'Bubblewrap works' doctor.txt
