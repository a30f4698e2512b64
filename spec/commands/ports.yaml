# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `url` and `forward`: two ways to reach a sandbox's port.
types:
  PortUrl:
    about: Where a sandbox's port is served.
    fields:
      url: {type: string}

  Forwarding:
    about: A port of this machine that leads into a sandbox.
    fields:
      address: {type: string}
      localPort: {type: integer}
      remotePort: {type: integer}

commands:
  - command: url
    effect: reads
    profile: native
    needs: sandbox.lifecycle
    about: {en: Print the URL of a sandbox's port, zh: 输出沙箱端口的 URL}
    details:
      en: On a cloud, the URL is public. For a local sandbox it is on 127.0.0.1, and works while the sandbox runs.
      zh: 在云上，任何知道该 URL 的人都能访问。本地沙箱的 URL 位于 127.0.0.1，在沙箱运行期间有效。
    args: [{use: sandbox}, {name: port, type: integer, min: 1, max: 65535, help: {en: Port in the sandbox, zh: 沙箱中的端口}}]
    examples: [abx url dev 8000]
    call: {operation: ops.sandbox.ports.url}
    result: PortUrl
    show: '{{ result.url }}'

  - command: forward
    shortcut: sandbox port-forward
    effect: reads
    costs: true
    profile: native
    needs: exec.run
    about: {en: Forward ports on this machine to a sandbox, zh: 将本机端口转发到沙箱中的端口}
    details:
      en: It listens on 127.0.0.1 until Ctrl-C, and carries any TCP protocol. On a cloud the image needs perl or bash.
      zh: 在 127.0.0.1 上监听，直到按下 Ctrl-C；支持任何基于 TCP 的协议。在云上，镜像中需要有 perl 或 bash。
    args:
      - {use: sandbox}
      - {name: ports, type: string, many: true, value_name: '[LOCAL:]REMOTE', help: {en: Ports to forward; a LOCAL of 0 picks a free port, zh: 端口；LOCAL 为 0 表示任选空闲端口}}
    examples: [abx forward dev 8000, 'abx forward dev 3000 15432:5432']
    call: {operation: ops.sandbox.ports.forward}
    feed: {of: Forwarding, follow: true}
    show:
      line: '{{ item.address }} -> {{ sandbox }}:{{ item.remotePort }}'
