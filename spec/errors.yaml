# yaml-language-server: $schema=../generated/schemas/spec/errors.json
# Error codes. The errors that use each code are in `messages/`.
# `name` is how `messages/` and Rust (`Code::SandboxNotFound`) refer to the code. Users see the number.
# `exit` applies to project commands and to --json; a standard command otherwise exits 1.
# `from` says which commands list the code: commands and groups by name, `all`, those that reach a
# provider (`service`), and those that take a sandbox (`sandbox-ref`).
E0000:
  name: General
  exit: 1
  from: [all]
  about:
    en: General failure
    zh: 一般错误

E0001:
  name: Usage
  exit: 2
  from: [all]
  about:
    en: The command line is wrong
    zh: 命令行有误

E0002:
  name: InvalidSetting
  exit: 2
  from: [all]
  about:
    en: A setting is wrong or cannot be read
    zh: 配置项有误或无法读取

E1000:
  name: AccessDenied
  exit: 3
  from: [service, template search, template scaffold]
  about:
    en: Access denied
    zh: 访问被拒绝

E1001:
  name: ApiKeyRejected
  exit: 3
  from: [service]
  about:
    en: The API key is missing or was refused
    zh: 缺少 API 密钥或密钥被拒绝

E1002:
  name: SandboxAccessDenied
  exit: 3
  from: [sandbox-ref, once]
  about:
    en: The sandbox refused the access token or the user
    zh: 沙箱拒绝了访问令牌或用户

E1003:
  name: CredentialsRejected
  exit: 3
  from: [service, provider install, provider update]
  about:
    en: Credentials other than the API key are missing or were refused
    zh: API 密钥以外的凭据缺失或被拒绝

E2000:
  name: CreateFailed
  exit: 1
  from: [sandbox create, sandbox fork, sandbox resume, once, up, provider test, sandbox exec, sandbox connect,
    template deploy, template build, template install, template from-image]
  about:
    en: A sandbox could not be created
    zh: 无法创建沙箱

E2001:
  name: TemplateNotFound
  exit: 4
  from: [sandbox create, once, up, sandbox snapshot delete, template]
  about:
    en: No such template or snapshot
    zh: 模板或快照不存在

E2002:
  name: RateLimited
  exit: 6
  from: [service]
  about:
    en: A quota or rate limit was reached
    zh: 达到配额或速率上限

E2003:
  name: RegionUnavailable
  exit: 1
  from: [service]
  about:
    en: The region is not available; only plugins report this
    zh: 地域不可用；仅由插件报告

E2004:
  name: ManifestMalformed
  exit: 1
  from: [template search, template scaffold, template deploy, template build, template install, sandbox create]
  about:
    en: A template's manifest is malformed
    zh: 模板清单格式有误

E2005:
  name: QwenMissing
  exit: 1
  from: [template scaffold, sandbox create]
  about:
    en: Qwen Code is not installed
    zh: 未安装 Qwen Code

E2006:
  name: LlmKeyMissing
  exit: 1
  from: [template scaffold, sandbox create, agent]
  about:
    en: No key for the language model
    zh: 缺少大模型的密钥

E2007:
  name: GenerationFailed
  exit: 1
  from: [template scaffold, sandbox create]
  about:
    en: A template could not be generated
    zh: 模板生成失败

E2009:
  name: SandboxNotFound
  exit: 4
  from: [sandbox-ref, sandbox create, once, up]
  about:
    en: No such sandbox
    zh: 沙箱不存在

E2010:
  name: SandboxPaused
  exit: 1
  from: [sandbox-ref]
  about:
    en: The sandbox is paused
    zh: 沙箱已暂停

E2020:
  name: SecretNotFound
  exit: 4
  from: [secret, network, once, up]
  about:
    en: No such secret
    zh: 密钥不存在

E2030:
  name: VolumeNotFound
  exit: 4
  from: [volume, once, up, agent, restore]
  about:
    en: No such volume
    zh: 存储卷不存在

E2031:
  name: VolumeConflict
  exit: 1
  from: [volume, once, up, agent]
  about:
    en: A volume of that name exists, or a sandbox still mounts it
    zh: 已存在同名存储卷，或仍有沙箱挂载该存储卷

E3000:
  name: CommandResultUnknown
  exit: 1
  from: [sandbox-ref, sandbox create, once]
  about:
    en: The command's result is unknown
    zh: 命令未能完整执行

E3001:
  name: Timeout
  exit: 5
  from: [service, template search, template scaffold]
  about:
    en: Timeout
    zh: 超时

E3002:
  name: NamedCommandFailed
  exit: 1
  from: [sandbox command]
  about:
    en: A named command failed
    zh: 命名命令执行失败

E3005:
  name: NamedCommandNotFound
  exit: 2
  from: [sandbox command run]
  about:
    en: No such named command
    zh: 命名命令不存在

E3006:
  name: SandboxRequestFailed
  exit: 1
  from: [sandbox-ref, sandbox create, once]
  about:
    en: The sandbox could not carry out a request
    zh: 沙箱无法执行请求

E3007:
  name: ProcessNotFound
  exit: 4
  from: [sandbox process, job]
  about:
    en: No such process in the sandbox
    zh: 沙箱中不存在该进程

E3020:
  name: NoInterpreter
  exit: 1
  from: [code, context]
  about:
    en: The sandbox has no code interpreter
    zh: 沙箱中没有代码解释器

E3021:
  name: InterpreterFailed
  exit: 1
  from: [code, context]
  about:
    en: The code interpreter refused the request, or its output was too large
    zh: 代码解释器拒绝了请求，或其输出过大

E3022:
  name: ContextNotFound
  exit: 4
  from: [code, context]
  about:
    en: The code interpreter has no such context
    zh: 代码解释器中没有该上下文

E3023:
  name: InterpreterNotInstalled
  exit: 1
  from: [template prepare, sandbox create, once, up, agent]
  about:
    en: The template code-interpreter-v1 could not be installed
    zh: 无法安装模板 code-interpreter-v1

E4000:
  name: FileFailed
  exit: 1
  from: [all]
  about:
    en: A file operation failed
    zh: 文件操作失败

E4001:
  name: FileNotFound
  exit: 4
  from: [sandbox files, sandbox upload, sandbox download, sync, once, diff, apply, code]
  about:
    en: No such file in the sandbox
    zh: 沙箱中不存在该文件

E4002:
  name: FileAccessDenied
  exit: 1
  from: [sandbox files, sandbox upload, sandbox download, sync, once]
  about:
    en: No permission for a file in the sandbox
    zh: 无权访问沙箱中的文件

E4010:
  name: WorkspaceFailed
  exit: 1
  from: [up, once, agent, diff, apply, mcp start, mcp install]
  about:
    en: A repository could not be sent to a sandbox, or its changes could not be read
    zh: 无法把仓库发送到沙箱，或无法读取其更改

E4011:
  name: ApplyConflict
  exit: 1
  from: [apply]
  about:
    en: The sandbox's changes conflict with the working tree, which was not changed
    zh: 沙箱的更改与工作区冲突，工作区保持不变

E4012:
  name: AgentNotInstalled
  exit: 1
  from: [agent]
  about:
    en: A coding agent could not be installed in a sandbox
    zh: 无法在沙箱中安装编程智能体

E5000:
  name: ServiceFailed
  exit: 1
  from: [service, template search, template scaffold]
  about:
    en: The service failed or gave an unusable reply
    zh: 服务出错或返回了无法使用的响应

E5001:
  name: CannotConnect
  exit: 1
  from: [service, template search, template scaffold]
  about:
    en: Cannot connect
    zh: 无法连接

E5003:
  name: ConnectionBroke
  exit: 1
  from: [service, template search, template scaffold]
  about:
    en: The connection broke
    zh: 连接中断

E7010:
  name: TemplateBuildFailed
  exit: 1
  from: [template deploy, template build, template install, sandbox create, template create, template from-image]
  about:
    en: The service could not build the template
    zh: 服务无法构建模板

E7011:
  name: TemplateBuildTimedOut
  exit: 5
  from: [template deploy, template build, template install, sandbox create, template create]
  about:
    en: The template was not ready in time
    zh: 模板未能按时就绪

E7012:
  name: TemplateExists
  exit: 1
  from: [template deploy, template build, template install, sandbox create, template from-image]
  about:
    en: A template of that name exists
    zh: 已存在同名模板

E7020:
  name: ImageBuildFailed
  exit: 1
  from: [template deploy, template build, template push, template install, sandbox create, template create,
    template migrate]
  about:
    en: The image could not be built
    zh: 镜像构建失败

E7021:
  name: ImageTransferFailed
  exit: 1
  from: [template deploy, template build, template install, sandbox create, template push, template from-image]
  about:
    en: An image could not be pushed or pulled
    zh: 镜像推送或拉取失败

E7022:
  name: RegistryLoginFailed
  exit: 1
  from: [template deploy, template build, template install, sandbox create, template push, template from-image]
  about:
    en: The registry refused the login
    zh: 镜像仓库拒绝登录

E7023:
  name: NoContainerEngine
  exit: 1
  from: [service, template deploy, template build, template install, sandbox create, template push]
  about:
    en: No container engine is running
    zh: 没有可用的容器引擎

E8000:
  name: ProviderFailed
  exit: 1
  from: [service]
  about:
    en: A provider failed
    zh: 提供方出错

E8001:
  name: ProviderNotFound
  exit: 4
  from: [all]
  about:
    en: No such provider
    zh: 提供方不存在

E8002:
  name: ProviderSettingInvalid
  exit: 2
  from: [all]
  about:
    en: A provider's option or setting is wrong
    zh: 提供方的选项或配置有误

E8003:
  name: ProviderExists
  exit: 1
  from: [provider]
  about:
    en: The provider is already installed, or is built in
    zh: 提供方已安装或是内置的

E8004:
  name: Unsupported
  exit: 1
  from: [service, mcp deploy]
  about:
    en: The provider does not offer this feature
    zh: 提供方不支持该功能

E8005:
  name: ProviderFoundNothing
  exit: 4
  from: [service]
  about:
    en: The provider did not find something
    zh: 提供方找不到所需的资源

E8010:
  name: PluginInstallFailed
  exit: 1
  from: [provider]
  about:
    en: A plugin could not be fetched or installed
    zh: 无法获取或安装插件

E8011:
  name: PluginDigestMismatch
  exit: 1
  from: [service, provider]
  about:
    en: A plugin's files do not match their digest
    zh: 插件文件与摘要不符

E8012:
  name: PluginConsentMissing
  exit: 2
  from: [provider]
  about:
    en: Installing a plugin needs confirmation, a pinned version or a secure connection
    zh: 安装插件需要确认、固定版本或使用安全连接

E8013:
  name: PluginIncompatible
  exit: 1
  from: [service, provider]
  about:
    en: A plugin needs another version or protocol
    zh: 插件需要其他版本或协议

E8014:
  name: PluginManifestInvalid
  exit: 1
  from: [service, provider]
  about:
    en: A plugin's manifest is missing or invalid
    zh: 插件清单缺失或无效

E8020:
  name: PluginBrokeProtocol
  exit: 1
  from: [service, provider install, provider update]
  about:
    en: A plugin broke the protocol
    zh: 插件违反了协议

E8021:
  name: PluginDied
  exit: 1
  from: [service, provider install, provider update]
  about:
    en: A plugin did not start, or died
    zh: 插件未能启动或已退出

E8022:
  name: PluginTimedOut
  exit: 5
  from: [service, provider install, provider update]
  about:
    en: A plugin did not answer in time
    zh: 插件未能按时响应

E8030:
  name: ReferenceConflict
  exit: 2
  from: [sandbox-ref]
  about:
    en: A provider:id argument conflicts with the chosen provider
    zh: 引用指向了另一个提供方
