# Local sandboxes when the disk, the processes or the descriptors run out, and when a caller leaves.
defaults: {on: [local-root, local-user]}
scenarios:
  - id: a-sandbox-pauses-and-resumes-on-a-full-disk
    on: [local-root]
    needs: [unshare]
    steps:
      - run: |
          cat > steps <<'END'
          mount -t tmpfs -o size=2m none ~
          S=$(abx create -d --lifecycle.ontimeout pause)
          abx exec $S 'echo kept > f; cat /dev/zero > large' 2>/dev/null
          abx sandbox timeout $S 1 >/dev/null
          timeout 10 sh -c "until abx list --state paused | grep -q $S; do sleep 0.1; done" || echo not paused
          abx exec $S cat f
          abx sandbox pause $S >/dev/null
          abx exec $S 'rm large; cat f'
          abx kill $S >/dev/null
          END
          mkdir small; HOME=$PWD/small unshare -m bash steps
        stdout: "kept\nkept\n"
  - id: a-sandbox-that-is-to-pause-outlives-a-record-that-cannot-be-written
    on: [local-user]
    steps:
      - {run: abx create -d --lifecycle.ontimeout pause, creates: S}
      - run: |
          abx exec $S 'echo kept > f'; cd ~/.abx/local/sandboxes/$S
          rm record.spare; mkdir record.draft record.spare; abx sandbox timeout $S 1 >/dev/null
      - {run: abx sandbox logs $S, within: 10, stdout: {has: [Sandbox paused]}}
      - {run: 'rmdir ~/.abx/local/sandboxes/$S/record.{draft,spare}'}
      - {run: abx list --state paused, within: 10, stdout: {has: ['${S}']}}
      - {run: abx exec $S cat f, stdout: "kept\n"}
  - id: a-sandbox-that-is-to-pause-outlives-a-crash
    on: [local-root]
    env:
      SUPERVISOR: 'for p in /proc/[0-9]*; do [[ $(readlink $p/cwd) == */sandboxes/$S ]] && echo ${p#/proc/}; done 2>/dev/null'
    steps:
      - {run: abx create -d --lifecycle.ontimeout pause, creates: S}
      - {run: abx exec $S 'echo kept > f'; kill -9 $(eval "$SUPERVISOR")}
      - &paused {run: abx list --state paused, within: 10, stdout: {has: ['${S}']}}
      - &kept {run: abx exec $S cat f, stdout: "kept\n"}
      - {run: 'supervisor=$(eval "$SUPERVISOR"); kill -9 $(cat /proc/$supervisor/task/*/children)'}
      - *paused
      - *kept
  - id: a-tree-deeper-than-the-limit-on-open-files-is-removed
    needs: [/usr/bin/python3]
    steps:
      - {run: ulimit -n 128; abx create -d, creates: S}
      - run: |
          abx exec $S python3 -c 'import os
          for top in "first", "second":
              os.chdir(os.environ["HOME"])
              for name in [top] + ["d"] * 200: os.mkdir(name); os.chdir(name)'
      - {run: abx sandbox files rm $S --path first --yes >/dev/null; abx exec $S ls, stdout: "second\n"}
      - {run: ulimit -n 128; abx kill $S >/dev/null; ls -A ~, stdout: ''}
  - id: a-runaway-job-is-listed-and-stopped
    needs: [/usr/bin/python3]
    env: {ABX_LOCAL_PROCESSES: '24'}
    sandbox: true
    steps:
      # Each process takes any place that comes free, for a minute at most.
      - run: |
          abx job start $S -- python3 -c 'import os, signal, time
          signal.signal(signal.SIGCHLD, signal.SIG_IGN)
          end = time.time() + 60
          while time.time() < end:
              try: os.fork()
              except OSError: print("full", flush=True); time.sleep(0.02)'
        save: J
      - {run: abx job logs $S $J, within: 10, stdout: {has: [full]}}
      - {run: abx job list $S, stdout: {like: '${J} +running'}}
      - {run: abx job stop $S $J >/dev/null; abx job list $S, stdout: {like: '${J} +exited 143'}}
      - {run: abx exec $S 'grep -lx python3 /proc/*/comm | wc -l', within: 5, stdout: "0\n"}
  - id: a-fork-that-is-cut-short-leaves-no-copies
    on: [local-user]
    sandbox: true
    steps:
      - run: |
          abx sandbox fork $S --count 100 & forking=$!
          until [ $(abx -q list | wc -l) -gt 3 ]; do sleep 0.02; done
          { kill -9 $forking; wait $forking; } 2>/dev/null
        status: 137
      - {run: abx list >/dev/null; ls ~/.abx/local/sandboxes, within: 10, stdout: "${S}\n"}
  - id: snapshots-at-once-leave-the-name-with-one
    on: [local-user]
    sandbox: true
    steps:
      - run: for n in {1..6}; do abx sandbox snapshot create $S -n same >/dev/null & done; wait; abx sandbox snapshot list | grep -c same
        stdout: "1\n"
      - run: abx sandbox snapshot create $S -n $(ls ~/.abx/local/snapshots | head -1)
        status: 1
        stderr: {has: [already the name]}
  - id: an-upload-to-a-full-disk-keeps-the-old-file
    on: [local-root]
    needs: [unshare]
    steps:
      - run: |
          cat > steps <<'END'
          mount -t tmpfs -o size=2m none ~
          S=$(abx create -d); abx exec $S 'echo old > f'
          # The first does not fit at all. The second fits once, but not both on its way and in its place.
          for size in 3000000 1500000; do
            { echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
              printf '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write_file","arguments":{"sandbox_id":"%s","path":"f","content":"%*s"}}}\n' $S $size ''
              timeout 20 sh -c "until grep -qs '\"id\":1' replies; do sleep 0.05; done"
            } | abx -q mcp start > replies
            grep -o 'No space' replies; rm replies; abx exec $S cat f
          done
          abx kill $S >/dev/null
          END
          mkdir small; HOME=$PWD/small unshare -m bash steps
        stdout: "No space\nold\nNo space\nold\n"
