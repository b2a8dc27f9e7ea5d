# The README's two commands on each system. This workflow has never been run.
name: systems

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  readme:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Set up, and open the dashboard
        run: |
          python run_app.py --setup-only
          python run_app.py --no-browser --port 8501 &
          curl --fail --retry 60 --retry-delay 1 --retry-all-errors http://127.0.0.1:8501/_stcore/health
          if [ "$RUNNER_OS" = Windows ]; then taskkill //F //T //PID "$(cat /proc/$!/winpid)"; else kill $!; fi
      - name: Run the tests
        run: python run_app.py --test
