# T2: the commands on a plugin. It is the example, behind peers/odd_plugin.py.
shared:
  - &odd
    run: |
      cp -r $E2E/../examples/plugin src; cp $E2E/peers/odd_plugin.py src
      sed -i 's/"folder"/"odd"/; s/provider.py"]/odd_plugin.py"]\nstartup_timeout_ms = 50000\ncall_timeout_ms = 40000/; s/"exec.stream"/&, "exec.run", "pty"/' src/abx-provider.toml
      sed -i 's/^spawns_processes.*/&\nenv_passthrough = ["WANTED"]/' src/abx-provider.toml
      printf '[config.fields]\nmode = {}\nsdk_code = {}\nenvd_url = {}\ncode = {type = "int"}\ndebug = {type = "bool"}\ntoken = {secret = true}\n' >> src/abx-provider.toml
      abx provider install ./src -y --no-verify
  # Only for tests of the deadlines: on a busy machine a sound call can take longer than these 4 and 5 s.
  - &impatient {run: "sed -i '/_timeout_ms/s/0$//' src/abx-provider.toml; abx provider install ./src -y --no-verify --force"}
  - &sandbox {run: abx create --template base, save: S, stdout: {like: '^odd:[0-9a-f]{16}\n$'}}
  - &all_gone
    run: |
      for pid in $(grep -o '"pid": [0-9]*' ~/.abx/providers/odd/data/starts.log | cut -c8-); do ps -o stat=,args= -g $pid; pgrep -r R,S,D -g $pid; done | grep -v ^Z; true
    within: 10
    stdout: ''
defaults:
  on: [offline]
  needs: [python3]
  env: {ABX_PROVIDER: odd, ABX_ODD_TOKEN: s3cret-value, LOG: '${HOME}/.abx/providers/odd/data/starts.log'}
scenarios:
  - id: the-example-keeps-the-contract
    env: {}
    steps:
      - {run: abx provider install $E2E/../examples/plugin -y}
      - {run: abx --json provider test folder, json: {passed: 18, failed: 0, skipped: 0, ...: 0}}
      - {run: ls ~/.abx/providers/folder/data, stdout: ''}
  - id: a-wrong-plugin-fails-the-contract
    steps:
      - *odd
      - {run: abx provider test odd -o mode=wrong -k files, status: 1, stdout: {has: ['failed  test_files_roundtrip', 'passed  test_files_directory', '1 passed, 2 failed']}}
      - {run: abx provider test odd --opt mode=wrong -k lifecycle, status: 1, stdout: {has: ['failed  test_lifecycle']}}
  - id: commands-and-references
    steps:
      - *odd
      - *sandbox
      - {run: "ABX_PROVIDER= abx exec -e A=1 $S 'echo $A 你好; echo oops >&2; exit 7'", status: 7, stdout: "1 你好\n", stderr: "oops\n"}
      - {run: abx exec $S 'kill -9 $$', status: 137}
      - {run: 'abx -q list | cut -f1; abx info ${S#odd:} | grep -c "Sandbox ID: $S"', stdout: "${S}\n1\n"}
      - {run: 'abx --json list | grep -c "\"odd\"\|\"${S#odd:}\""', stdout: "2\n"}
      - {run: abx --json --provider local info $S, status: 2, json: {code: E8030, ...: 0}}
      - {run: ABX_PROVIDER=local abx --json kill $S bare, status: 2, json: {code: E8030, ...: 0}}
      - {run: abx --json info absent:1, status: 4, json: {code: E8001, ...: 0}}
      - {run: "abx --json info odd:", status: 2, json: {code: E8002, ...: 0}}
      - {run: abx --json exec odd:absent true, status: 4, json: {code: E2009, ...: 0}}
      - {run: abx sandbox pause $S; abx sandbox pause $S; abx exec $S echo woken, stdout: {has: [has been paused, already paused, woken]}}
      - {run: abx once echo once; abx kill --yes $S; abx -q list, stdout: {like: '^once\nSandbox \w+ has been killed\n$'}}
      - *all_gone
  - id: what-the-protocol-cannot-carry
    steps:
      - *odd
      - *sandbox
      - {run: echo input | abx exec $S touch ran; ls ~/.abx/providers/odd/data/*/root, stdout: '', stderr: {has: [E8004, standard input]}}
      - {run: '{ sleep 1.5; echo late; } | abx exec $S sleep 30', status: 1, stderr: {has: [E8004]}}
      - {run: abx exec $S echo idle < <(sleep 20), stdout: "idle\n", stderr: {has: [The command got no input]}}
      - {run: ': | abx exec $S cat'}
      - {run: abx exec --background $S true, status: 1, stderr: {has: [E8004]}}
      - {run: abx exec --user root $S true, status: 1, stderr: {has: [E8004, --user]}}
      - {run: abx create -d --lifecycle.ontimeout pause, status: 1, stderr: {has: [E8004]}}
      - {run: 'rm $LOG; for words in "sandbox fork $S" "sandbox logs $S" "template list" deploy; do abx --json $words | grep -c E8004; done | xargs; test ! -e $LOG', stdout: "1 1 1 1\n"}
  - id: files-travel-one-by-one
    steps:
      - *odd
      - *sandbox
      - run: |
          mkdir -p up/empty up/deep/er; head -c 6275072 /dev/urandom > up/deep/er/blob; echo hi > 'up/a b'; touch up/run; chmod +x up/run; ln -s run up/link
          abx upload $S up /srv/up && abx download $S /srv/up down && rm up/link && diff -r up down
        stdout: {has: [Uploaded 3 files, Downloaded 3 files]}
        stderr: {has: [cannot make links, chmod]}
      - {run: abx exec $S cat "srv/up/a b"; echo new | abx -q upload $S - /srv/new/note >/dev/null; abx download $S /srv/new/note - 2>/dev/null, stdout: "hi\nnew\n"}
      - {run: abx -q sandbox files mv $S -s /srv/new/note -d /srv/note; abx -q sandbox files rm $S -p /srv/up -y; abx -q sandbox files list $S -p /srv, stdout: {has: [note], lacks: ["up\t"]}}
      - {run: abx download $S /absent x, status: 4, stderr: {has: [E4001]}}
      - {run: truncate -s 7M up/big; abx upload $S up/big big, status: 1, stderr: {has: [E4000, too large, 6 MiB]}}
      - {run: abx upload $S up other; abx sandbox files stat $S -p other, status: 4, stderr: {has: [too large, E4001]}}
      - {run: abx exec $S truncate -s 7M big; abx download $S big .; test ! -e big, stderr: {has: [E4000, too large]}}
      - {run: abx --opt mode=escape download $S /srv out; test ! -e escaped -a ! -e out, stderr: {has: [outside the destination]}}
  - id: a-ports-url-is-the-plugins
    steps:
      - *odd
      - *sandbox
      - {run: abx url $S 8000, stdout: "http://127.0.0.1:8000\n"}
      - {run: abx --opt mode=keyed url $S 8000, stdout: "http://127.0.0.1:8000\n", stderr: {has: [X-Key], lacks: [made-up]}}
      - {run: abx --opt mode=escape url $S 8000, status: 1, stdout: '', stderr: {has: [not an http]}}
      - *all_gone
  - id: the-protocols-liberties
    steps:
      - *odd
      - *sandbox
      - {run: abx --opt mode=early exec $S 'echo a; exit 3', status: 3, stdout: "a\n"}
      - {run: abx create -d >/dev/null; abx create -d >/dev/null; abx -q --opt mode=early list | wc -l, stdout: "3\n"}
      - {run: abx --opt mode=plain exec $S 'echo a; exit 3', status: 3, stdout: "a\n"}
      - {run: abx --opt mode=plain sandbox timeout $S 60, status: 1, stderr: {has: [E8004, sandbox.timeout]}}
      - {run: abx --opt mode=flood exec $S 'seq 200000 | cat' | tail -1, stdout: "200000\n"}
      - {run: abx connect $S, terminal: [{see: 'ready> ', type: "echo $((6 * 7))\r"}, {see: '42', resize: [100, 30]}, {type: "sleep 1; stty size\r"}, {see: 30 100, type: "exit\r"}]}
      - {run: timeout --foreground -s INT --preserve-status 3 abx exec $S 'sleep 60.25; echo on'; echo $?; pgrep -fx 'sleep 60.25', status: 1, stdout: "143\n"}
      - *all_gone
  - id: a-plugin-gets-its-settings-and-no-more
    steps:
      - *odd
      - run: E2B_API_KEY=mine ACR_PASSWORD=mine WANTED=1 abx -q --opt debug=false list; cat $LOG
        stdout: {has: ['"debug": false', '"most_sandboxes": 20', '"token": "s3cret-value"', '"core": {"http_timeout": 30, "max_retries": 3}', WANTED], lacks: [mine, E2B_, ACR_, ABX_ODD, LOG]}
  - id: a-plugin-that-misbehaves-gives-its-code
    steps:
      - *odd
      - *sandbox
      - {run: abx --opt mode=crash list, status: 1, stderr: {has: [E8021, 'exit status: 3', '| dying with ***'], lacks: [s3cret, '[31m']}}
      - {run: abx --opt mode=crash-midway exec $S true, status: 1, stdout: "early\n", stderr: {has: [E8021, dying], lacks: [Reattaching]}}
      - {run: abx --opt mode=garbage list, status: 1, stderr: {has: [E8020, Traceback]}}
      - {run: abx --opt mode=huge list, status: 1, stderr: {has: [E8020, 8 MiB]}}
      - {run: abx --opt mode=shapeless list, status: 1, stderr: {has: [E8020, sandbox_id]}}
      - {run: abx --opt mode=later list, status: 1, stderr: {has: [E8013, epp/2]}}
      - run: for code in -3200{0..6} -1; do abx --json --opt mode=refuse --opt code=$code list | grep -o 'E[0-9]\{4\}\|s3cret'; done | xargs; true
        stdout: "E8000 E1000 E8005 E8004 E2002 E8022 E8002 E8020\n"
      - run: for chosen in E5001 E0001; do abx --json --opt mode=refuse --opt code=-32000 --opt sdk_code=$chosen list | grep -o 'E[0-9]\{4\}'; done | xargs; true
        stdout: "E5001 E8000\n"
      - *impatient
      - {run: timeout 60 abx --json --opt mode=hang list, status: 5, json: {code: E8022, ...: 0}}
      - {run: timeout 60 abx --json --opt mode=hang exec $S true, status: 5, json: {code: E8022, ...: 0}}
      - {run: timeout 60 abx --json --opt mode=mute list, status: 5, stdout: {has: [E8022, initialize]}}
      - {run: timeout 60 abx --json --opt mode=flood-and-hang list > out; echo $? $(($(wc -c < out) < 2000)), stdout: "5 1\n"}
      - {run: for signal in INT KILL; do (timeout --foreground -s $signal 2 abx --opt mode=hang list; true) 2>/dev/null; done}
      - *all_gone
  - id: node-plugins
    needs: [node]
    env: {}
    steps:
      - run: |
          mkdir src; printf 'manifest_version = 1\nprovider = {id = "e2b", version = "1"}\nruntime = {kind = "node", entry = "main.mjs"}\nfeatures.supported = ["sandbox.lifecycle"]\n' > src/abx-provider.toml
          echo 'export function create(kit) { return kit; }' > src/main.mjs; abx provider install src -y
        status: 1
        stderr: {has: [E8013, node main.mjs, e2b-api]}
      - run: |
          cat >> src/main.mjs <<'END'
          import { createInterface } from "node:readline";
          if (import.meta.url === `file://${process.argv[1]}`)
            for await (const line of createInterface(process.stdin))
              console.log(JSON.stringify({ id: JSON.parse(line).id, result: { protocol: "epp/1", sandboxes: [{ sandbox_id: "a", status: "error" }] } }));
          END
          ln -s ~ linked; HOME=$PWD/linked abx -q provider install src -y >/dev/null; HOME=$PWD/linked abx -q --provider e2b list | cut -f1,6
        stdout: "e2b:a\tError\n"
  - id: hybrid-mode-reaches-a-real-envd
    on: [served]
    env: {}
    steps:
      - *odd
      - {run: abx create -d, creates: REAL}
      - {run: 'curl -s -H "X-API-Key: $E2B_API_KEY" $SERVER_URL/sandboxes/$REAL | grep -o "envdAccessToken\":\"[^\"]*" | cut -c19-', save: ABX_ODD_TOKEN}
      - run: |
          cd ~/.abx/providers/odd/data; id=$(abx --provider odd create -d | cut -c5-); mv $id $REAL; sed -i s/$id/$REAL/ $REAL/record.json
          abx -q provider config odd set mode hybrid; abx -q provider config odd set envd_url $E2B_SANDBOX_URL
      - {run: 'printf "a\0\377" | abx exec odd:$REAL cat | od -An -tx1', stdout: " 61 00 ff\n", requests: {has: [/process.Process/SendInput]}}
      - {run: mkdir up; truncate -s 7M up/big; abx -q upload odd:$REAL up up >/dev/null; abx exec $REAL stat -c %s up/big, stdout: "7340032\n"}
      - {run: abx exec --background odd:$REAL sleep 5, stderr: {like: '^\d+\n$'}}
  - id: a-rest-plugin-needs-no-process
    on: [served]
    env: {}
    steps:
      - run: |
          mkdir src; cat > src/abx-provider.toml <<END
          manifest_version = 1
          provider = {id = "hosted", version = "1"}
          runtime.kind = "rest"
          features.supported = ["sandbox.lifecycle", "exec.run"]
          core.inherit = ["sandbox_domain"]
          config.fields = {api_key = {secret = true}, place = {}}
          endpoint = {base_url = "http://127.0.0.1:1", domain = "sandboxes.test", derive.sandbox_base_url = "http://{place}"}
          END
          abx provider install src -y; abx provider config hosted set place ${E2B_API_URL#http://}
      - {run: abx --json --provider hosted list, status: 3, json: {code: E1001, ...: 0}, requests: ''}
      - {run: ABX_HOSTED_API_KEY=$E2B_API_KEY abx --provider hosted once echo hi, stdout: "hi\n", requests: {has: ['POST /sandboxes [Bearer ']}}
      - {run: ABX_HOSTED_API_KEY=$E2B_API_KEY abx sandbox pause hosted:a, status: 1, stderr: {has: [E8004]}, requests: ''}
  - id: abx-serve-offers-a-plugin-to-e2bs-sdk
    needs: [python3, peers]
    steps:
      - *odd
      - run: |
          exec {exports}< <(exec abx -q serve --port 0); server=$!; trap 'kill $server' EXIT; read -r line <&$exports; eval "$line"
          $ABX_E2E_PEERS/venv/bin/python - <<'END'
          import os, httpx
          from e2b import Sandbox
          box = Sandbox.create(metadata={"a": "b"})
          box.files.write("deep/note", "hi")
          print(box.commands.run("cat deep/note").stdout, box.files.read("deep/note"), [entry.name for entry in box.files.list("deep")])
          print(box.get_info().metadata, box.files.exists("absent"))
          print(httpx.get(os.environ["E2B_SANDBOX_URL"] + "/files?path=deep/note", headers={"E2b-Sandbox-Id": box.sandbox_id}).status_code, box.kill())
          END
          abx --provider e2b-api once echo through
        stdout: "hi hi ['note']\n{'a': 'b'} False\n401 True\nthrough\n"
      - *all_gone
