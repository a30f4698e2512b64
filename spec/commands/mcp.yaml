# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# The MCP server. Its tools are in mcp-tools.yaml.
shared:
  - &api_key {name: --api-key, type: secret, setting: sandbox_api_key, value_name: KEY}
  - &template {name: --template, type: template-ref, help: {en: 'Template of new sandboxes; by default, code-interpreter-v1, or base where the provider lacks that', zh: 新沙箱的模板；未指定时为 code-interpreter-v1，提供方没有该模板时为 base}}
  - &max_sandboxes {name: --max-sandboxes, type: integer, min: 1, max: 1000, value_name: COUNT, help: {en: Maximum number of sandboxes for all clients together, zh: 所有客户端合计可拥有的沙箱数上限}}

types:
  McpServer:
    about: A running MCP server.
    fields:
      pid: {type: integer}
      mode: {type: string, about: '`stdio` or `http`.'}
      provider: {type: string}
      template: {type: string}
      url: {type: 'string?'}
      log: {type: 'string?'}

  McpStatus:
    about: What the MCP server offers, and where it runs and is installed.
    fields:
      server: {type: string}
      transport: {type: string, about: 'The default one, `stdio`.'}
      tools_count: {type: integer}
      tools: {type: list<string>}
      auth_configured: {type: boolean, about: The provider has all the settings that it needs.}
      mcp_running: {type: boolean}
      servers: {type: list<McpServer>}
      installed_cursor: {type: boolean}
      installed_claude: {type: boolean}
      installed_vscode: {type: boolean}
      installed_claude_code: {type: boolean}
      installed_codex: {type: boolean}
      installed_gemini: {type: boolean}
      installed_qwen: {type: boolean}

  McpArtifact:
    about: What was written for Function Compute.
    fields:
      directory: {type: string}
      files: {type: list<string>}
      name: {type: string}
      region: {type: string}
      url: {type: string}

commands:
  - group: mcp
    profile: extension
    about: {en: Give an AI agent sandboxes through MCP, zh: 通过 MCP 为 AI 智能体提供沙箱}

  - command: mcp install
    effect: changes
    profile: extension
    about: {en: Add the MCP server to an IDE or a coding agent, zh: 将 MCP 服务添加到 IDE 或编程智能体}
    details:
      en: |-
        It records the provider in use, writes no API key, and keeps the rest of the file. The options after
        --template are the server's policy, as for 'abx mcp start'. Giving any of them replaces an earlier policy.
      zh: 会记录当前使用的提供方，不写入 API 密钥，并保留配置文件中的其他内容。--template 之后的选项是服务的策略，与“abx mcp start”相同；只要给出其中任何一个，就会替换原有的策略。
    args:
      - name: --target
        type: choice
        choices: [cursor, claude, vscode, claude-code, codex, gemini, qwen]
        required: true
        help: {en: 'Cursor, Claude Desktop, VS Code in this directory, Claude Code, Codex, Gemini CLI or Qwen Code', zh: Cursor、Claude Desktop、当前目录的 VS Code、Claude Code、Codex、Gemini CLI 或 Qwen Code}
      - *template
      - {use: repo}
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
      - *max_sandboxes
    examples:
      - abx --provider local mcp install --target cursor
      - abx --provider local mcp install --target codex --repo . --no-network
    call: {operation: ops.mcp.install}
    result: string
    show:
      message:
        en: Installed agent-sandbox in {{ result }}. Restart {{ target }} to use it.
        zh: 已将 agent-sandbox 写入 {{ result }}。重启 {{ target }} 后即可使用。

  - command: mcp start
    effect: destroys
    costs: true
    profile: native
    about: {en: Run the MCP server, zh: 运行 MCP 服务}
    details:
      en: |-
        It speaks JSON-RPC on stdin and stdout, unless --http is given. When a client leaves, the sandboxes that it
        created are killed, or paused if their repository has changes to apply. The options from --repo to
        --max-sandboxes are a policy: every sandbox gets them, and an agent can then use only those that it made.
      zh: 默认通过标准输入输出收发 JSON-RPC，指定 --http 时除外。客户端断开后，它创建的沙箱会被终止；仓库中有待应用更改的沙箱则会暂停。从 --repo 到 --max-sandboxes 的选项构成策略：每个沙箱都受其约束，智能体只能使用自己创建的沙箱。
    args:
      - *template
      - {use: repo}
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
      - *max_sandboxes
      - {<<: *api_key, help: {en: API key of the sandbox service, zh: 沙箱服务的 API 密钥}}
      - {name: --api-url, type: string, setting: api_url, value_name: URL, help: {en: URL of the platform API, zh: 平台 API 的地址}}
      - {name: --domain, type: string, setting: domain, help: {en: Domain under which sandboxes are reached, zh: 访问沙箱所用的域名}}
      - {name: --http, type: flag, help: {en: Serve Streamable HTTP at /mcp, zh: 在 /mcp 上提供 Streamable HTTP 服务}}
      - {name: --host, type: string, default: 127.0.0.1, help: {en: Address to listen on; any but loopback needs a token, zh: 监听地址；非回环地址必须设置令牌}}
      - {name: --port, type: integer, min: 0, max: 65535, default: 9000, help: {en: Port to listen on; 0 for any free one, zh: 监听端口；0 表示任选空闲端口}}
      - {name: --auth-token, type: secret, value_name: TOKEN, help: {en: 'Bearer token that clients must send; by default, ABX_MCP_AUTH_TOKEN', zh: 客户端必须提供的 Bearer 令牌；未指定时取 ABX_MCP_AUTH_TOKEN}}
      - {name: --background, type: flag, help: {en: "Serve HTTP in the background, until 'abx mcp stop'", zh: 在后台提供 HTTP 服务，直到运行“abx mcp stop”}}
      - {name: --max-clients, type: integer, min: 1, max: 100000, default: 100, value_name: COUNT, help: {en: Maximum number of HTTP sessions, zh: HTTP 会话数的上限}}
      - {name: --idle-timeout, type: seconds, min: 1, max: 604800, default: 3600, value_name: SECONDS, help: {en: End an HTTP session that has been idle for this long, zh: HTTP 会话空闲该秒数后结束}}
      - {name: --sessions-only, type: flag, help: {en: 'Over HTTP, offer only the protocol versions that have sessions', zh: 通过 HTTP 时只提供带会话的协议版本}}
    examples: [abx mcp start, abx mcp start --repo . --no-network --max-sandboxes 3, abx mcp start --http --background]
    handler: {function: mcp.start}
    result: McpServer

  - command: mcp stop
    effect: destroys
    profile: extension
    about: {en: Stop every MCP server that you have running, zh: 停止所有正在运行的 MCP 服务}
    examples: [abx mcp stop]
    call: {operation: ops.mcp.stop}
    result: list<integer>
    show:
      message:
        en: '{% if result %}Stopped MCP server {{ result | join(", ") }}.{% else %}MCP server is not running.{% endif %}'
        zh: '{% if result %}已停止 MCP 服务 {{ result | join("、") }}。{% else %}MCP 服务未在运行。{% endif %}'

  - command: mcp status
    effect: reads
    profile: extension
    about: {en: 'Show the tools, the running servers and the IDEs', zh: 查看工具、正在运行的服务和 IDE 的安装情况}
    examples: [abx mcp status]
    call: {operation: ops.mcp.status}
    result: McpStatus
    show:
      fields:
        - {label: {en: server, zh: 服务}, value: '{{ result.server }}'}
        - {label: {en: transport, zh: 传输方式}, value: '{{ result.transport }}'}
        - {label: {en: tools_count, zh: 工具数量}, value: '{{ result.tools_count }}'}
        - {label: {en: tools, zh: 工具}, value: '{{ result.tools | join(", ") }}'}
        - {label: {en: auth_configured, zh: 已配置凭据}, value: '{{ result.auth_configured | json }}'}
        - {label: {en: mcp_running, zh: 正在运行}, value: '{{ result.mcp_running | json }}'}
        - {label: {en: installed_cursor, zh: 已安装到 Cursor}, value: '{{ result.installed_cursor | json }}'}
        - {label: {en: installed_claude, zh: 已安装到 Claude}, value: '{{ result.installed_claude | json }}'}
        - {label: {en: installed_vscode, zh: 已安装到 VS Code}, value: '{{ result.installed_vscode | json }}'}
        - {label: {en: installed_claude_code, zh: 已安装到 Claude Code}, value: '{{ result.installed_claude_code | json }}'}
        - {label: {en: installed_codex, zh: 已安装到 Codex}, value: '{{ result.installed_codex | json }}'}
        - {label: {en: installed_gemini, zh: 已安装到 Gemini CLI}, value: '{{ result.installed_gemini | json }}'}
        - {label: {en: installed_qwen, zh: 已安装到 Qwen Code}, value: '{{ result.installed_qwen | json }}'}
      rows: servers
      table:
        - {label: {en: PID, zh: PID}, value: '{{ item.pid }}'}
        - {label: {en: Mode, zh: 方式}, value: '{{ item.mode }}'}
        - {label: {en: Provider, zh: 提供方}, value: '{{ item.provider }}'}
        - {label: {en: Template, zh: 模板}, value: '{{ item.template }}'}
        - {label: {en: URL, zh: 地址}, value: '{{ item.url }}'}

  - command: mcp deploy
    effect: changes
    profile: extension
    about: {en: Write the MCP server as a Function Compute project, zh: 将 MCP 服务生成为函数计算项目}
    details:
      en: It calls no cloud API. The project's README says how to deploy it with Serverless Devs.
      zh: 不会调用任何云端 API。项目中的 README 说明了如何用 Serverless Devs 部署。
    args:
      - {name: --name, type: string, default: agent-sandbox-mcp, help: {en: Name of the function, zh: 函数名称}}
      - {name: --region, type: string, setting: region, help: {en: Alibaba Cloud region, zh: 阿里云地域}}
      - {name: --template, type: template-ref, default: base, help: {en: Template of new sandboxes, zh: 新沙箱的模板}}
      - {name: --memory, type: integer, min: 128, max: 32768, default: 512, value_name: MB, help: {en: Memory of the function; a multiple of 64, zh: 函数的内存，须为 64 的倍数}}
      - {name: --timeout, type: seconds, min: 1, max: 86400, default: 600, value_name: SECONDS, help: {en: Longest request, zh: 单个请求的最长时间}}
      - {name: --auth-token-file, type: path, value_name: FILE, help: {en: 'File with the Bearer token; by default, ABX_MCP_AUTH_TOKEN', zh: 存放 Bearer 令牌的文件；未指定时取 ABX_MCP_AUTH_TOKEN}}
      - {name: --generate-token, type: flag, help: {en: Make a random Bearer token, zh: 生成随机的 Bearer 令牌}}
      - {name: --enable-session-affinity, type: flag, implied: true, conflicts_with: no_session_affinity, help: {en: Keep each session on one instance; the default, zh: 让每个会话固定在一个实例上（默认）}}
      - {name: --no-session-affinity, type: flag, help: {en: Let any instance take any request, zh: 不启用会话亲和}}
      - {<<: *api_key, help: {en: 'API key for the function; by default, your own', zh: 函数使用的 API 密钥；未指定时使用您当前的密钥}}
      - {name: --custom-domain, type: string, value_name: HOST, help: {en: Domain of your own for the endpoint, zh: 端点使用的自定义域名}}
      - {name: --output-dir, type: path, value_name: DIR, help: {en: 'A new or empty directory; by default, a temporary one', zh: 不存在或为空的目录；未指定时使用临时目录}}
      - {name: --binary, type: path, value_name: PATH, help: {en: 'A Linux x86-64 build of abx; by default, this one', zh: abx 的 Linux x86-64 可执行文件；未指定时使用当前程序}}
    examples: [abx mcp deploy --generate-token --output-dir ./artifact]
    call: {operation: ops.mcp.deploy}
    result: McpArtifact
    show:
      en: |-
        Wrote {{ result.files | join(", ") }} to {{ result.directory }}.
        Its .env has the secrets. To deploy {{ result.name }} in {{ result.region }}, follow README.md.
      zh: |-
        已将 {{ result.files | join("、") }} 写入 {{ result.directory }}。
        其中的 .env 含有密钥。要在 {{ result.region }} 部署 {{ result.name }}，请按照 README.md 操作。
