# yaml-language-server: $schema=../generated/schemas/spec/config.json
# Settings. Each is looked up in: an option, the environment, ./.env, ~/.abx/.env,
# ~/.abx/config.toml, and last its default.
#
#   variables  names in the environment and in .env files; within one layer the first wins
#   tables     where to look in config.toml, in order; '' is the top level
#   store      where `config set` writes: a variable of ~/.abx/.env, or a table
#   default_by other defaults, chosen by the variable that gives another key its value
#   group      its heading in `config list`; a key with none is listed only once it is set, or with --all
sandbox_api_key:
  type: secret
  aliases: [api_key]
  variables: [E2B_API_KEY, ABX_SANDBOX_API_KEY]
  store: {variable: ABX_SANDBOX_API_KEY}
  group: {en: Sandbox authentication, zh: 沙箱认证}
  help: {en: API key of the sandbox service, zh: 沙箱服务的 API 密钥}

access_key_id:
  type: text
  variables: [ALICLOUD_ACCESS_KEY_ID, ALIBABA_CLOUD_ACCESS_KEY_ID]
  store: {variable: ALICLOUD_ACCESS_KEY_ID}
  group: &alibaba {en: Alibaba Cloud credentials, zh: 阿里云凭据}
  help: {en: Alibaba Cloud AccessKey ID, zh: 阿里云 AccessKey ID}

access_key_secret:
  type: secret
  variables: [ALICLOUD_ACCESS_KEY_SECRET, ALIBABA_CLOUD_ACCESS_KEY_SECRET]
  store: {variable: ALICLOUD_ACCESS_KEY_SECRET}
  group: *alibaba
  help: {en: Alibaba Cloud AccessKey secret, zh: 阿里云 AccessKey Secret}

acr_namespace:
  type: text
  variables: [ACR_NAMESPACE]
  store: {variable: ACR_NAMESPACE}
  group: *alibaba
  help: {en: Container Registry (ACR) namespace for template images, zh: 存放模板镜像的容器镜像服务（ACR）命名空间}

api_url:
  <<: &transport
    tables: [transport, '']
    store: {table: transport}
    group: {en: Connection, zh: 连接}
  type: url
  aliases: [api_base_url, sandbox_base_url]
  variables: [E2B_API_URL, ABX_SANDBOX_BASE_URL]
  help: {en: 'URL of the platform API; by default, `https://api.<domain>`', zh: '平台 API 的地址；未设置时为 `https://api.<domain>`'}

region:
  <<: *transport
  type: region
  default: cn-hangzhou
  variables: [ALIBABA_CLOUD_REGION_ID]
  tables: [providers.alicloud-express, providers.alicloud-sandbox, transport, '']
  help: {en: Alibaba Cloud region, zh: 阿里云地域}

domain:
  <<: *transport
  type: host
  aliases: [sandbox_domain]
  variables: [E2B_DOMAIN, ABX_SANDBOX_DOMAIN]
  help: {en: "Domain under which sandboxes are reached; by default, the provider's own", zh: 访问沙箱所用的域名；未设置时使用提供方自己的域名}

http_timeout:
  <<: *transport
  type: seconds
  default: '30'
  variables: [ABX_HTTP_TIMEOUT]
  help: {en: 'Seconds to wait for a reply, or for a transfer to move; 1 to 86400', zh: 等待响应或等待传输取得进展的秒数；1 至 86400}

http2:
  <<: *transport
  type: switch
  default: 'true'
  variables: [ABX_HTTP2]
  help: {en: Offer HTTP/2 over TLS, zh: 在 TLS 连接上启用 HTTP/2}

max_retries:
  <<: *transport
  type: count
  default: '3'
  variables: [ABX_MAX_RETRIES]
  help: {en: How often a failed request that is safe to repeat is sent again; 0 to 100, zh: 可安全重复的请求失败后的最大重试次数；0 至 100}

llm_api_key:
  type: secret
  removed_names: [qwen_code_api_key]
  variables: [ABX_LLM_API_KEY, BAILIAN_CODING_PLAN_API_KEY, DASHSCOPE_API_KEY, OPENAI_API_KEY]
  store: {variable: ABX_LLM_API_KEY}
  group: &llm {en: LLM, zh: 大模型}
  help: {en: API key of the language model, zh: 大模型的 API 密钥}

llm_model:
  <<: *transport
  type: text
  default: qwen3-coder-plus
  removed_names: [qwen_code_model]
  variables: [ABX_LLM_MODEL, OPENAI_MODEL]
  group: *llm
  help: {en: Name of the language model, zh: 大模型的名称}

llm_base_url:
  <<: *transport
  type: url
  default: https://dashscope.aliyuncs.com/compatible-mode/v1
  # A key works only at its own vendor's address, and must not be shown to another vendor.
  default_by:
    key: llm_api_key
    variables:
      OPENAI_API_KEY: https://api.openai.com/v1
      BAILIAN_CODING_PLAN_API_KEY: https://coding.dashscope.aliyuncs.com/v1
  removed_names: [qwen_code_base_url]
  variables: [ABX_LLM_BASE_URL, OPENAI_BASE_URL]
  group: *llm
  help: {en: "URL of its OpenAI-compatible API; the default is that of the key's vendor", zh: 大模型的 OpenAI 兼容接口地址；默认使用密钥所属厂商的地址}

github_token:
  type: secret
  variables: [GITHUB_TOKEN]
  store: {variable: GITHUB_TOKEN}
  group: {en: Integrations, zh: 集成}
  help: {en: GitHub token for downloading templates, zh: 用于下载模板的 GitHub 令牌}

provider:
  type: text
  default: alicloud-express
  variables: [ABX_PROVIDER]
  tables: [core]
  store: {table: core}
  help: {en: Where sandboxes run, zh: 沙箱的运行位置}

sandbox_url:
  <<: *transport
  type: url
  variables: [E2B_SANDBOX_URL, ABX_SANDBOX_URL]
  group: null
  help: {en: 'One URL for every sandbox, in place of a host for each', zh: 所有沙箱共用的地址，代替每个沙箱各自的主机名}

request_limit_mb:
  <<: *transport
  type: integer
  variables: [ABX_REQUEST_LIMIT_MB]
  group: null
  help:
    en: "Largest request that the service takes, in MiB; larger uploads go in parts. Otherwise the provider's own limit"
    zh: 服务接受的最大请求（MiB），更大的上传会分片发送；未设置时使用提供方自己的上限

acr_registry:
  <<: &registry
    type: text
    tables: [providers.alicloud-express, providers.alicloud-sandbox]
    store: {table: providers.alicloud-express}
  variables: [ACR_REGISTRY]
  help: {en: ACR registry host, zh: ACR 仓库的主机名}

acr_repo:
  <<: *registry
  variables: [ACR_REPO]
  help: {en: ACR repository, zh: ACR 镜像仓库名称}

acr_username:
  <<: *registry
  variables: [ACR_USERNAME]
  help: {en: ACR user name, zh: ACR 用户名}

acr_password:
  type: secret
  variables: [ACR_PASSWORD]
  store: {variable: ACR_PASSWORD}
  help: {en: ACR password, zh: ACR 密码}

acr_instance_id:
  <<: *registry
  variables: [ACREE_INSTANCE_ID]
  help: {en: Instance id of ACR Enterprise Edition, zh: ACR 企业版的实例 ID}

acr_vpc_id:
  <<: *registry
  variables: [ACR_VPC_ID]
  help: {en: VPC through which the registry is reached, zh: 访问镜像仓库所用的 VPC}

acr_vswitch_ids:
  <<: *registry
  variables: [ACR_VSWITCH_IDS]
  help: {en: "The VPC's vSwitch ids, separated by commas", zh: 该 VPC 的交换机 ID，以逗号分隔}

acr_security_group_id:
  <<: *registry
  variables: [ACR_SECURITY_GROUP_ID]
  help: {en: The VPC's security group, zh: 该 VPC 的安全组}

team_id:
  <<: *registry
  variables: [ABX_ALICLOUD_EXPRESS_TEAM_ID, TEAM_ID, E2B_TEAM_ID]
  help: {en: Team that owns templates on Alibaba Cloud, zh: 阿里云上模板所属的团队}

security_token:
  type: secret
  variables: [ALIBABA_CLOUD_SECURITY_TOKEN, ALICLOUD_SECURITY_TOKEN]
  store: {variable: ALIBABA_CLOUD_SECURITY_TOKEN}
  help: {en: STS token that goes with a temporary AccessKey, zh: 与临时 AccessKey 配套的 STS 令牌}

project_id:
  <<: &core {type: text, tables: [core], store: {table: core}}
  variables: [E2B_PROJECT_ID, E2B_TEAM_ID]
  help: {en: Project whose templates are listed, zh: 列出模板时所用的项目}

template_dir:
  <<: *core
  variables: [ABX_DEFAULT_TEMPLATE_DIR, ABX_TEMPLATE_DIR]
  help: {en: Directory that `deploy` publishes if none is given, zh: 未指定目录时 `deploy` 发布的目录}

base_image_region:
  <<: *core
  type: region
  variables: [ABX_BASE_IMAGE_REGION]
  help: {en: 'What `<region>` in a Dockerfile stands for; by default, the region', zh: 'Dockerfile 中 `<region>` 的取值；未设置时使用当前地域'}

base_image_tag:
  <<: *core
  default: v0.0.49
  variables: [ABX_BASE_IMAGE_TAG]
  help: {en: 'What `<tag>` in a Dockerfile stands for', zh: 'Dockerfile 中 `<tag>` 的取值'}

local_memory_mb:
  <<: &local {type: integer, tables: [local], store: {table: local}}
  variables: [ABX_LOCAL_MEMORY_MB]
  help: {en: "MiB of memory for a local sandbox; by default, half of the machine's", zh: 每个本地沙箱可用的内存（MiB）；未设置时为本机内存的一半}

local_processes:
  <<: *local
  variables: [ABX_LOCAL_PROCESSES]
  help: {en: 'Processes and threads in a local sandbox; by default, 2048', zh: 每个本地沙箱的进程和线程数上限；未设置时为 2048}

local_cpus:
  <<: *local
  type: number
  variables: [ABX_LOCAL_CPUS]
  help: {en: 'CPUs for a local sandbox; by default, a fair share of all', zh: 每个本地沙箱可用的 CPU 数；未设置时与其他进程共享全部 CPU}

docker_runtime:
  type: text
  aliases: [runtime]
  tables: [docker]
  store: {table: docker}
  variables: [ABX_DOCKER_RUNTIME]
  help: {en: "The engine's runtime for a docker sandbox, such as runsc for gVisor", zh: docker 沙箱使用的引擎运行时，例如 gVisor 的 runsc}
