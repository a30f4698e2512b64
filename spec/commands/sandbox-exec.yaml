# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `exec`: runs a command in a sandbox.
shared:
  - &command
    name: command
    type: string
    rest: true
    help:
      en: 'The command: one quoted shell line, or a program and its arguments'
      zh: 单个参数按 shell 命令行执行；多个参数视为程序及其参数
  - &env {name: --env, short: e, type: pairs, help: {en: Environment variable; repeatable, zh: 环境变量；可重复}}

types:
  Execution:
    about: A command that has ended.
    fields:
      stdout: {type: string}
      stderr: {type: string}
      exit_code: {type: integer, about: 128 + n after death by signal n.}
      execution_time: {type: number, about: Seconds.}
      stdout_encoding: {type: string, about: '`utf-8`, or `base64` for bytes that are not UTF-8.'}
      stderr_encoding: {type: string}
      truncated: {type: boolean, about: 'A stream passed 16 MiB, and only its start is here.'}
      reattached: {type: boolean, about: 'The connection was cut, so output may be missing.'}
      sandbox_id: {type: 'string?', about: Only from `once --keep`.}

  Started:
    about: A command left running.
    fields:
      pid: {type: integer}

commands:
  - command: sandbox exec
    effect: destroys
    costs: true
    passes_status: true
    aliases: [ex]
    shortcut: exec
    profile: standard
    needs: exec.run
    about: {en: Run a command in a sandbox, zh: 在沙箱中运行命令}
    details:
      en: |-
        Options go before the id; all that follows it belongs to the command. Piped input and the
        output pass unchanged, and abx exits with the command's status. Ctrl-C sends SIGTERM to the
        command and its children, and a second one sends SIGKILL.
      zh: |-
        选项必须写在 ID 之前，ID 之后的内容都属于命令。管道输入和输出原样传递，abx 以命令的退出状态退出。
        Ctrl-C 向命令及其子进程发送 SIGTERM，再按一次发送 SIGKILL。
    args:
      - {use: sandbox}
      - *command
      - {name: --background, short: b, type: flag, help: {en: Leave it running and print its pid on stderr, zh: 在后台运行，并在标准错误中输出 pid}}
      - {use: cwd}
      - {use: user}
      - *env
    examples:
      - abx exec $SANDBOX ls -la
      - abx exec --cwd /tmp --env MODE=test $SANDBOX 'echo $MODE > mode.txt'
      - abx exec --background $SANDBOX python3 -m http.server 8000
    variants:
      - when: [background]
        handler: {function: exec.background}
        result: Started
    handler: {function: exec.foreground}
    result: Execution
