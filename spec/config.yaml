# Settings. Each is looked up in: an option, the environment, ./.env, ~/.abx/.env,
# ~/.abx/config.toml, and last its default.
#
#   variables  names in the environment and in .env files; within one layer the first wins
#   tables     where to look in config.toml, in order; '' is the top level
sandbox_api_key:
  type: secret
  aliases: [api_key]
  variables: [E2B_API_KEY, ABX_SANDBOX_API_KEY]
  help: {en: API key of the sandbox service, zh: 沙箱服务的 API 密钥}

api_url:
  type: url
  aliases: [api_base_url, sandbox_base_url]
  variables: [E2B_API_URL, ABX_SANDBOX_BASE_URL]
  tables: &transport [transport, '']
  help: {en: 'URL of the platform API; otherwise `https://api.<domain>`', zh: '平台 API 的地址；未设置时为 `https://api.<domain>`'}

region:
  type: region
  default: cn-hangzhou
  variables: [ALIBABA_CLOUD_REGION_ID]
  tables: [providers.alicloud-express, transport, '']
  help: {en: Alibaba Cloud region, zh: 阿里云地域}

domain:
  type: host
  aliases: [sandbox_domain]
  variables: [E2B_DOMAIN, ABX_SANDBOX_DOMAIN]
  tables: *transport
  help: {en: "Domain under which sandboxes are reached; otherwise the provider's own", zh: 访问沙箱所用的域名；未设置时使用提供方自己的域名}

http_timeout:
  type: seconds
  default: '30'
  variables: [ABX_HTTP_TIMEOUT]
  tables: *transport
  help: {en: 'Seconds to wait for a reply, or for a transfer to move', zh: 等待响应或等待传输取得进展的秒数}

http2:
  type: switch
  default: 'true'
  variables: [ABX_HTTP2]
  tables: *transport
  help: {en: Offer HTTP/2 over TLS, zh: 在 TLS 连接上启用 HTTP/2}

max_retries:
  type: count
  default: '3'
  variables: [ABX_MAX_RETRIES]
  tables: *transport
  help: {en: How often a failed request that is safe to repeat is sent again, zh: 可安全重复的请求失败后的最大重试次数}

sandbox_url:
  type: url
  variables: [E2B_SANDBOX_URL, ABX_SANDBOX_URL]
  tables: *transport
  help: {en: 'One URL for every sandbox, in place of a host for each', zh: 所有沙箱共用的地址，代替每个沙箱各自的主机名}

provider:
  type: text
  default: alicloud-express
  variables: [ABX_PROVIDER]
  tables: [core]
  help: {en: Where sandboxes run, zh: 沙箱的运行位置}
