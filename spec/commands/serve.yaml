# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `serve`: offers a provider to other clients, over E2B's protocol.
types:
  Served:
    about: Where the gateway listens.
    fields:
      url: {type: string}
      api_key: {type: 'string?', about: Left out when it came from ABX_SERVE_API_KEY.}

commands:
  - command: serve
    effect: destroys
    costs: true
    profile: native
    about: {en: "Serve the E2B API for the provider's sandboxes", zh: 以 E2B API 的形式提供沙箱服务}
    details:
      en: |-
        Programs written with an E2B SDK then run unchanged; with --provider local they need no account.
        Once ready it prints the variables that point them here. Sandboxes outlive the server.
      zh: |-
        使用 E2B SDK 编写的程序无需修改即可运行；配合 --provider local 则无需账号。
        就绪后会输出让这些程序指向本服务的环境变量。服务停止后沙箱仍会继续运行。
    args:
      - {name: --host, type: string, default: 127.0.0.1, help: {en: Address to listen on, zh: 监听地址}}
      - {name: --port, type: integer, min: 0, max: 65535, default: 3000, help: {en: Port to listen on; 0 for any free one, zh: 监听端口；0 表示任选空闲端口}}
      - name: --api-key
        type: secret
        value_name: KEY
        help: {en: 'Key that clients must send; else ABX_SERVE_API_KEY, else a new random one', zh: 客户端必须提供的密钥；未指定时取 ABX_SERVE_API_KEY，否则随机生成}
    examples: [abx --provider local serve]
    call: {operation: ops.serve.serve}
    feed: {of: Served, follow: true}
    show:
      line: >-
        {{ "export" }} E2B_API_KEY={{ item.api_key | shell if item.api_key else '"$ABX_SERVE_API_KEY"' }}
        E2B_API_URL={{ item.url | shell }} E2B_SANDBOX_URL={{ item.url | shell }}
