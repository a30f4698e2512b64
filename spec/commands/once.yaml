# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `once`: a sandbox that lives for one command.
commands:
  - command: once
    effect: destroys
    costs: true
    passes_status: true
    profile: native
    needs: exec.run
    about: {en: 'Run a command in a new sandbox, then remove the sandbox', zh: 在新沙箱中运行命令，结束后删除沙箱}
    details:
      en: |-
        The command runs in the first uploaded directory, and abx exits with its status. The sandbox is
        removed however the command ends; if abx itself is killed, it ends by itself within a minute.
        If a download fails, the sandbox stays for an hour, and abx prints how to fetch the files.
      zh: |-
        命令在第一个上传的目录中运行，abx 以命令的退出状态退出。无论命令如何结束，沙箱都会被删除；
        即使 abx 被强制终止，沙箱也会在一分钟内自行结束。如果下载失败，沙箱会保留一小时，abx 会给出取回文件的命令。
    args:
      - {use: command}
      - {name: --template, short: t, type: template-ref, default: base, help: {en: Template or snapshot to start from, zh: 用于启动的模板或快照}}
      - name: --upload
        type: string
        many: true
        value_name: LOCAL[:REMOTE]
        suggests: files
        help: {en: 'File or directory to upload first, without .git and ignored files; repeatable', zh: 先上传的文件或目录，不含其中的 .git 和被忽略的文件；可重复}
      - name: --download
        type: string
        many: true
        value_name: REMOTE[:LOCAL]
        help: {en: 'File or directory to bring back, also after a failure; repeatable', zh: 结束后取回的文件或目录，命令失败时也会取回；可重复}
      - {use: repo}
      - {use: branch, requires: repo}
      - {use: cwd}
      - {use: user}
      - {use: env}
      - {use: env-file}
      - {name: --timeout, type: seconds, min: 1, max: 604800, value_name: SECONDS, help: {en: 'Stop the command after this long, and exit with 124', zh: 超过此时长后终止命令，并以 124 退出}}
      - {name: --tty, type: flag, help: {en: Run it in a terminal, zh: 在终端中运行}}
      - {name: --keep, type: flag, help: {en: Keep the sandbox and print its id on stderr, zh: 保留沙箱，并在标准错误中输出其 ID}}
      - {use: mount}
      - {use: volume}
      - {use: memory}
      - {use: cpus}
      - {use: disk}
      - {use: nested}
      - {use: no-network}
      - {use: allow-host}
      - {use: no-private-network}
      - {use: host-port}
      - {use: secret}
    examples:
      - abx --provider local once -- sh -c 'echo hi; exit 7'
      - abx once --upload . --download report.xml -- pytest --junitxml report.xml
      - abx once --upload . --allow-host '*.example.com' -e API_TOKEN --timeout 600 -- make check
    handler: {function: exec.once}
    result: Execution
