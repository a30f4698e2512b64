# yaml-language-server: $schema=../generated/schemas/spec/variables.json
# Variables that abx reads from the environment alone. Most choose a program or hold a server's
# secret, so a cloned project's ./.env must not set them. Each becomes a `Variable` in Rust.
ABX_CONTAINER_ENGINE:
  en: The program that builds images; by default, docker, or podman
  zh: 用于构建镜像的程序；未设置时使用 docker 或 podman

ABX_HOME:
  en: The directory of settings, plugins and local sandboxes, in place of ~/.abx
  zh: 存放配置、插件和本地沙箱的目录，用于代替 ~/.abx

ABX_LANG:
  en: "Language of messages: en or zh"
  zh: 消息的语言：en 或 zh

ABX_LOG_LEVEL:
  en: 'Lowest level of diagnostics to print: DEBUG, INFO, WARNING or ERROR'
  zh: 要输出的诊断信息的最低级别：DEBUG、INFO、WARNING 或 ERROR

ABX_DEFAULT_TEMPLATE_INDEX_URL:
  en: URL or path of the template index
  zh: 模板索引的 URL 或路径

ABX_TEMPLATE_INDEX_URL:
  en: The same, if ABX_DEFAULT_TEMPLATE_INDEX_URL is not set
  zh: 同上，在未设置 ABX_DEFAULT_TEMPLATE_INDEX_URL 时使用

ABX_MCP_ALLOWED_HOSTS:
  en: Host headers that the MCP server accepts, separated by commas
  zh: MCP 服务接受的 Host 头，以逗号分隔

ABX_MCP_ALLOWED_ORIGINS:
  en: Origin headers that the MCP server accepts, separated by commas
  zh: MCP 服务接受的 Origin 头，以逗号分隔

ABX_MCP_AUTH_TOKEN:
  en: Bearer token of the MCP server over HTTP
  zh: MCP 服务通过 HTTP 提供时使用的 Bearer 令牌

ABX_MCP_RUNTIME_DIR:
  en: Directory in which running MCP servers are recorded
  zh: 记录正在运行的 MCP 服务的目录

ABX_QWEN_CODE_BIN:
  en: The Qwen Code program; by default, qwen
  zh: Qwen Code 程序；未设置时使用 qwen

ABX_QWEN_CODEGEN_TIMEOUT:
  en: Seconds that Qwen Code may take; by default, 600
  zh: Qwen Code 最长可运行的秒数；未设置时为 600

ABX_SERVER_TOKEN:
  en: Token of the command server in a sandbox
  zh: 沙箱内命令服务的令牌

ABX_SERVE_API_KEY:
  en: API key that clients of `abx serve` must send
  zh: "`abx serve` 的客户端必须提供的 API 密钥"
