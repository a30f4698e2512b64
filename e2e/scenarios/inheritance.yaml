# What abx inherits from its caller must not break it, or reach a sandbox.
defaults: {on: [local-root, local-user], needs: [/usr/bin/python3]}
scenarios:
  - id: blocked-and-ignored-signals
    steps:
      - run: |
          cat > masked.py <<'END'
          import os, signal, sys
          signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
          for number in signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGUSR1:
              signal.signal(number, signal.SIG_IGN)
          os.execvp(sys.argv[1], sys.argv[1:])
          END
          python3 masked.py abx create -d
        creates: S
      - run: |
          masks='sleep 0.1; grep -E "^Sig(Blk|Ign)" /proc/self/status'
          diff <(abx once "$masks") <(abx exec $S "$masks")
      # SIGTERM arrives although it was blocked.
      - run: |
          python3 masked.py abx exec $S 'touch started; sleep 100' & running=$!
          until abx exec $S test -e started; do sleep 0.05; done; kill $running; wait $running
        status: 143
  - id: a-umask-and-soft-limits
    steps:
      - {run: "abx once 'umask; ulimit -Sa | grep -v processes' > usual"}
      - run: (umask 177; ulimit -S -n 64 -f 100 -t 50 -s 4000 -v 4000000; abx create -d)
        creates: S
      - {run: "abx exec $S 'umask; ulimit -Sa | grep -v processes' | diff usual -"}
      - {run: (ulimit -n 300; abx once ulimit -n), stdout: "300\n"}
  - id: closed-standard-streams
    on: [local-user]
    steps:
      - {run: abx once 'cat; echo out; echo err >&2; exit 3' <&- >&- 2>&-, status: 3}
  - id: a-background-server-holds-none-of-the-callers-locks
    on: [local-root]
    needs: [flock]
    steps:
      - {run: flock lock abx -q mcp start --background --port 0 >/dev/null; flock -n lock echo free; abx mcp stop >/dev/null, stdout: "free\n"}
