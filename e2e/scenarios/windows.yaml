# The Windows build, under Wine. .ci/other-systems builds it and runs these.
defaults: {on: [served], needs: [$ABX_E2E_WINDOWS], inherit: [ABX_E2E_WINDOWS], env: {WIN: '${E2E}/peers/wine-abx'}}
shared:
  - &start {run: $WIN --start}
scenarios:
  - id: windows-runs-commands
    steps:
      - *start
      - {run: $WIN up dev, creates: S}
      - {run: $WIN exec dev 'echo 你好; echo err >&2; exit 7', status: 7, stdout: "你好\n", stderr: "err\n"}
      - {run: head -c 3000000 /dev/urandom > data; cat data | $WIN exec dev cat | cmp - data}
      - {run: $WIN --json exec dev echo hi, json: {stdout: "hi\n", ...: }}
      - {run: $WIN job logs -f dev $($WIN job start dev echo from a job), stdout: "from a job\n"}
      - {run: $WIN config set region cn-shanghai >/dev/null; $WIN config get region, stdout: {has: [cn-shanghai]}}
  - id: windows-moves-files
    sandbox: true
    steps:
      - *start
      - {run: "printf 'a\\r\\n\\032b' | $WIN upload $S - f >/dev/null; $WIN download $S f - 2>/dev/null | od -An -tx1", stdout: " 61 0d 0a 1a 62\n"}
      - {run: mkdir -p p/src/deep p/build; echo 1 > p/src/deep/中文; touch p/build/x; echo build/ > p/.gitignore; $WIN upload $S 'p\src' there; $WIN download $S there 'back\src'; diff -r p/src back/src}
      - {run: $WIN -q sync $S p app; $WIN -q sync $S p app; abx exec $S 'find app -type f | sort', stdout: "2 copied, 0 deleted, 0 unchanged\n0 copied, 0 deleted, 2 unchanged\napp/.gitignore\napp/src/deep/中文\n"}
      - {run: $WIN -q sync $S pulled app --pull; $WIN -q sync $S pulled app --pull --delete; cat pulled/src/deep/*, stdout: "2 copied, 0 deleted, 0 unchanged\n0 copied, 0 deleted, 2 unchanged\n1\n"}
      - {run: $WIN -q once --upload "Z:$PWD/p" --download "out:Z:$PWD/got" 'ls src/deep > out; pwd'; cat got, stdout: "/home/user/p\n中文\n"}
      # Wine makes no links, like Windows outside Developer Mode.
      - {run: abx exec $S 'mkdir l; echo kept > l/f; ln -s f l/link'; $WIN download $S l links; cat links/f, stdout: "kept\n", stderr: {has: [link, Developer Mode]}}
      - {run: "abx exec $S 'mkdir odd; touch odd/a:b'; $WIN download $S odd odd", status: 1, stderr: {has: ['a:b']}}
  - id: windows-has-a-terminal
    sandbox: true
    steps:
      - *start
      - run: $WIN shell $S -- 'read -p "name? " name; echo "$name" > typed; exit 6'; echo status $?
        terminal: [{see: 'name?', type: "né\r"}]
        stdout: {has: [status 6]}
      - {run: abx exec $S cat typed, stdout: "né\n"}
  - id: windows-starts-and-stops-an-mcp-server
    steps:
      - *start
      - {run: ABX_MCP_AUTH_TOKEN=made-up-token $WIN -q mcp start --http --port 0 --background, stdout: {like: '^http://127'}}
      - {run: $WIN --json mcp status, json: {mcp_running: true, ...: }}
      - {run: $WIN mcp stop >/dev/null; $WIN --json mcp status, json: {mcp_running: false, ...: }}
  - id: windows-runs-the-docker-provider
    on: [docker]
    # Wine has no Unix sockets, so this goes to the engine's TCP port, in the engine's own network.
    env: {WIN: 'nsenter --target ${ENGINE_PID} --net env DOCKER_HOST=tcp://127.0.0.1:2375 ${E2E}/peers/wine-abx'}
    steps:
      - *start
      - {run: echo piped | $WIN --provider docker once 'cat; uname; exit 7', status: 7, stdout: "piped\nLinux\n"}
      - {run: mkdir d; echo 1 > d/f; $WIN -q once --upload d --download g 'cp f g'; cat g; $WIN list, stdout: "1\nNo sandboxes found\n"}
      - {run: $WIN --provider local once true, status: 1, stderr: {has: [E8004, answers at tcp://, --provider docker]}}
