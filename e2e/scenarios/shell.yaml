# `shell` and `status`, and the errors that point to them.
defaults: {on: [local-root, local-user, docker, alibaba]}
shared:
  - &up {run: abx up dev, creates: S}
scenarios:
  - id: shell-has-a-terminal-when-abx-has-one
    steps:
      - *up
      - {run: abx shell dev -- python3, terminal: [{see: '>>> ', type: "6 * 7\r"}, {see: '42', type: "exit(5)\r"}], status: 5}
      - {run: abx shell dev, terminal: [{see: '$ ', type: "tty; exit\r"}], stdout: {has: [/dev/pts/]}}
      - {run: echo piped | abx shell dev -- 'cat; test -t 1', status: 1, stdout: "piped\n"}
      - {run: abx shell --tty dev true, status: 2, stderr: {has: [terminal]}}
      - {run: echo A=file > vars; B=here abx shell dev --env-file vars -e B -- 'echo $A $B', stdout: "file here\n"}
      - {run: abx shell dev --timeout 1 sleep 30, status: 124, stderr: {has: ['1 s']}}
      - {run: abx --json shell dev ls -d /, stdout: {has: ['"stdout": "/\n"']}}
  - id: shell-says-what-was-refused
    on: [local-user]
    steps:
      - {run: abx up dev --no-network, creates: S}
      - {run: 'abx shell dev -- curl -sf http://closed.test', status: 22, stderr: {has: [closed.test, network allow]}}
      - {run: abx shell dev false, status: 1}
  - id: status-is-narrow
    steps:
      - {run: abx status, stdout: {has: [No sandboxes]}}
      - {run: abx up dev; abx up shut --no-network --timeout 600, creates: S}
      - {run: abx status, stdout: {like: '^NAME +STATE +TEMPLATE +TIME LEFT +NETWORK\ndev +running +base +(59m \d+s|1h 0m) +open\nshut +running +base +\d+m \d+s +closed\n$'}}
      - {run: abx --lang zh status, stdout: {has: [名称, 运行中]}}
      - {run: abx --json status, stdout: {has: ['"name": "dev"', '"network": "closed"']}}
  - id: errors-point-to-the-right-command
    on: [local-user]
    steps:
      - *up
      - {run: abx exec dev python3, terminal: [], stdout: {has: [abx shell]}}
      - {run: 'for option in --tty --timeout=5 --env-file=x; do abx exec $option dev true; done 2>&1 | grep -c "abx shell"', status: 1, stdout: "3\n"}
      - {run: abx create --repo ., status: 1, stderr: {has: ["'abx up' has that option"]}}
      - {run: 'for word in ps rm down cp; do abx $word dev; done 2>&1 | grep -o "mean .*"', status: 2, stdout: "mean 'abx status'?\nmean 'abx kill'?\nmean 'abx kill'?\nmean 'abx upload|download|sync'?\n"}
      - {run: abx run dev ls, status: 1, stderr: {has: [abx shell]}}
