# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# From a Dockerfile or an image to a template: through Alibaba Cloud, or into this machine's image store.
shared:
  - &registry {name: --acr-registry, type: string, setting: acr_registry, value_name: HOST, help: {en: 'ACR host; by default, registry.<region>.aliyuncs.com', zh: 'ACR 主机名；未指定时为 registry.<region>.aliyuncs.com'}}
  - &namespace {name: --acr-namespace, type: string, setting: acr_namespace, value_name: NAME, help: {en: ACR namespace, zh: ACR 命名空间}}
  - &username {name: --acr-username, type: string, setting: acr_username, value_name: NAME, help: {en: 'Registry user or AccessKey ID; by default, abx uses your AccessKey to get a temporary login', zh: 镜像仓库用户名或 AccessKey ID；未指定时用已保存的 AccessKey 换取临时登录凭据}}
  - &password {name: --acr-password, type: secret, setting: acr_password, value_name: PASSWORD, help: {en: 'Registry password; prefer ACR_PASSWORD, which stays out of the process list', zh: 对应的密码；建议改用 ACR_PASSWORD，以免出现在进程列表中}}
  - &instance {name: --acree-instance-id, type: string, setting: acr_instance_id, value_name: ID, help: {en: Instance of ACR Enterprise Edition, zh: ACR 企业版实例 ID}}
  - &team {name: --team-id, type: string, setting: team_id, value_name: ID, help: {en: Team of the API key; needed if the account has several, zh: API 密钥所属的团队；账号有多个团队时必须指定}}
  - &cpu {name: --cpu, type: number, value_name: CORES, help: {en: 'CPU cores; by default, from template.yaml, then 2', zh: CPU 核数；未指定时取 template.yaml，否则为 2}}
  - &memory {name: --memory, type: integer, min: 1, value_name: MB, help: {en: 'Memory; by default, from template.yaml, then 2048', zh: 内存；未指定时取 template.yaml，否则为 2048}}
  - &disk {name: --disk-size, type: integer, min: 1, value_name: MB, help: {en: Disk size, zh: 磁盘大小}}
  - &generation {name: --generation, type: integer, min: 1, max: 2, value_name: N, help: {en: '1 (rund) or 2 (MicroVM); by default, from template.yaml, then 1 on alicloud-express and 2 on alicloud-sandbox', zh: 1（rund）或 2（MicroVM）；未指定时取 template.yaml，否则 alicloud-express 为 1，alicloud-sandbox 为 2}}
  - &start {name: --start-cmd, type: string, value_name: LINE, help: {en: Command that each sandbox starts with, zh: 沙箱启动时运行的命令}}
  - &ready {name: --ready-cmd, type: string, value_name: LINE, help: {en: Command that succeeds once the sandbox is ready, zh: 沙箱就绪后才会成功的命令}}
  - &internet {name: --internet-access, type: flag, help: {en: Let the template's sandboxes reach the internet, zh: 允许沙箱访问公网}}
  - &no_internet {name: --no-internet-access, type: flag, conflicts_with: internet_access, help: {en: Block the internet for the template's sandboxes, zh: 禁止沙箱访问公网}}
  - &inject {name: --envd-inject, type: flag, help: {en: 'Have the service add envd, the server that runs commands, to a copy of the image', zh: 由服务将 envd 注入镜像的副本}}
  - &no_inject {name: --no-envd-inject, type: flag, implied: true, conflicts_with: envd_inject, help: {en: 'Leave the image as it is, which is the default', zh: 不注入 envd（默认）}}
  - &target {name: --target-image, type: string, value_name: IMAGE, help: {en: Where to push the copy of the image that has envd, zh: 该副本的目标镜像}}
  - &deploy
    profile: extension
    about: {en: Build a template project and publish it, zh: 构建并发布模板项目}
    details:
      en: |-
        Docker or Podman builds the image. On Alibaba Cloud it is then pushed to ACR and registered,
        which can cost money, so abx asks first. On the local provider it is kept on this machine,
        and a Dockerfile of one stage needs neither program.
        A value comes from its option, the environment, ./.env, template.yaml or its default, in that order.
      zh: |-
        镜像由 Docker 或 Podman 构建。在阿里云上，镜像随后会推送到 ACR 并注册为模板，可能产生费用，因此会先请求确认。
        在 local 提供方上，镜像只保存在本机，且单阶段的 Dockerfile 不需要这两个程序。各项取值依次来自选项、环境变量、./.env、template.yaml 和默认值。
    needs: templates.build
    args:
      - {name: directory, type: path, required: false, help: {en: 'The project; by default, ABX_DEFAULT_TEMPLATE_DIR, then the current directory', zh: 项目目录；未指定时取 ABX_DEFAULT_TEMPLATE_DIR，否则为当前目录}}
      - {name: --alias, short: a, type: string, value_name: NAME, help: {en: "Name of the template; by default, the repository's", zh: 模板名称；未指定时与镜像仓库同名}}
      - {name: --tag, short: t, type: string, help: {en: 'Tag of the image; by default, a new one for each build, or latest on the local provider', zh: 镜像标签；未指定时每次构建使用新的标签，local 提供方上为 latest}}
      - {name: --dockerfile, short: f, type: path, value_name: FILE, help: {en: Dockerfile to use, zh: 使用的 Dockerfile}}
      - {name: --platform, type: string, help: {en: "Platform to build for; by default, linux/amd64, or on the local provider this machine's", zh: 目标平台；未指定时为 linux/amd64，local 提供方上为本机平台}}
      - *cpu
      - *memory
      - *disk
      - *generation
      - *start
      - *ready
      - *internet
      - *no_internet
      - *registry
      - *namespace
      - {name: --acr-repo, type: string, setting: acr_repo, value_name: NAME, help: {en: "ACR repository; by default, the name in template.yaml, then the directory's", zh: ACR 镜像仓库；未指定时取 template.yaml 中的名称，否则为目录名}}
      - *username
      - *password
      - *instance
      - {name: --vpc-id, type: string, setting: acr_vpc_id, value_name: ID, help: {en: VPC through which the service reaches the registry, zh: 服务访问镜像仓库所用的 VPC}}
      - {name: --vswitch-ids, type: string, setting: acr_vswitch_ids, value_name: IDS, help: {en: "The VPC's vSwitches, separated by commas", zh: 该 VPC 的交换机 ID，以逗号分隔}}
      - {name: --security-group-id, type: string, setting: acr_security_group_id, value_name: ID, help: {en: The VPC's security group, zh: 该 VPC 的安全组}}
      - *team
      - {use: region}
      - *inject
      - *no_inject
      - *target
      - {name: --official-api, type: flag, implied: true, help: {en: 'Register with CreateTemplate and the AccessKey, which is the default', zh: 使用 CreateTemplate 和 AccessKey 注册（默认）}}
      - name: --legacy-api
        type: flag
        conflicts_with: [official_api, disk_size, internet_access, no_internet_access, generation]
        help: {en: Register with the older build routes and the API key, zh: 使用旧版构建接口和 API 密钥注册}
      - {name: --timeout, type: seconds, min: 1, max: 86400, default: 600, value_name: SECONDS, help: {en: How long to wait for the service to build the template, zh: 等待服务构建模板的秒数}}
      - {use: yes, help: {en: Do not ask before anything that costs money, zh: 执行可能产生费用的操作前不再确认}}
    call: {operation: ops.template.deploy.deploy}
    result: Deployed
    show:
      fields:
        - {label: {en: TemplateID, zh: 模板 ID}, value: '{{ result.TemplateID }}'}
        - {label: {en: BuildID, zh: 构建 ID}, value: '{{ result.BuildID }}'}
        - {label: {en: Image, zh: 镜像}, value: '{{ result["ACR Image"] }}'}
        - &status {label: {en: Status, zh: 状态}, value: '{{ result.Status }}'}
      footer: {en: 'Start a sandbox with: abx create {{ result.TemplateID | shell }}', zh: '启动沙箱：abx create {{ result.TemplateID | shell }}'}

types:
  Deployed:
    about: A template that is ready.
    fields:
      TemplateID: {type: string}
      BuildID: {type: string, about: '`N/A` unless the older API built it.'}
      ACR Image: {type: string, about: The image; on the local provider its name in Docker or Podman.}
      Status: {type: string}

  Pushed:
    about: An image in the registry.
    fields:
      ACR Image: {type: string}
      Status: {type: string}

  Registered:
    about: A template that has been asked for. Alibaba Cloud builds it afterwards.
    fields:
      TemplateID: {type: string}
      RequestID: {type: 'string?'}
      StatusCode: {type: 'integer?'}
      Message: {type: string}

commands:
  - <<: *deploy
    command: template deploy
    effect: destroys
    costs: true
    shortcut: deploy
    examples:
      - abx deploy ./my-template --acr-namespace my-ns
      - abx --provider local deploy ./my-template

  - <<: *deploy
    command: template build
    effect: destroys
    costs: true
    about: {en: The same as deploy, zh: 等同于 deploy}
    examples: [abx template build ./my-template --acr-namespace prod --yes]

  - command: template push
    effect: destroys
    costs: true
    profile: extension
    about: {en: Push an image from Docker or Podman to ACR, zh: 将 Docker 或 Podman 中的镜像推送到 ACR}
    needs: templates.build
    args:
      - {name: image, type: string, help: {en: 'The image, as in name:tag', zh: '镜像，例如 name:tag'}}
      - *registry
      - *namespace
      - *username
      - *password
      - *instance
      - {use: region}
    examples: ['abx template push python-hello:latest --acr-namespace my-ns']
    call: {operation: ops.template.deploy.push}
    result: Pushed
    show:
      fields:
        - {label: {en: Image, zh: 镜像}, value: '{{ result["ACR Image"] }}'}
        - *status

  - command: template from-image
    effect: changes
    costs: true
    profile: extension
    about: {en: Make a template of an image in a registry, zh: 用镜像仓库中的镜像创建模板}
    details:
      en: Alibaba Cloud builds the template after the command returns. The local provider pulls the image itself, with no Docker.
      zh: 在阿里云上，模板会在命令返回后继续构建。local 提供方会直接拉取镜像，不需要 Docker。
    needs: templates.build
    args:
      - {name: image, type: string, help: {en: The image, zh: 镜像}}
      - {name: --name, short: n, type: string, required: true, help: {en: Name of the template, zh: 模板名称}}
      - {<<: *cpu, help: {en: 'CPU cores; by default, 2', zh: CPU 核数；未指定时为 2}}
      - {<<: *memory, help: {en: 'Memory; by default, 2048', zh: 内存；未指定时为 2048}}
      - *disk
      - {<<: *generation, help: {en: 1 (rund) or 2 (MicroVM), zh: 1（rund）或 2（MicroVM）}}
      - *start
      - *ready
      - *internet
      - *no_internet
      - {name: --registry-type, type: choice, choices: [acr, acree], value_name: TYPE, help: {en: Edition of ACR; acree if an instance is given, zh: ACR 版本；指定实例时为 acree}}
      - *instance
      - {name: --registry-username, type: string, requires: registry_password, value_name: NAME, help: {en: Registry user; for ACR or with ACR_REGISTRY also ACR_USERNAME, zh: 镜像仓库用户名；对 ACR 或 ACR_REGISTRY 也可使用 ACR_USERNAME}}
      - {name: --registry-password, type: secret, requires: registry_username, value_name: PASSWORD, help: {en: 'Registry password; or ACR_PASSWORD, which stays out of the process list', zh: 对应的密码；也可使用 ACR_PASSWORD，以免出现在进程列表中}}
      - *team
      - {use: region}
      - *inject
      - *no_inject
      - *target
    examples:
      - abx template from-image registry.cn-hangzhou.aliyuncs.com/ns/repo:tag --name my-template
      - abx --provider local template from-image python:3.12-slim --name python
    call: {operation: ops.template.deploy.from_image}
    result: Registered
    show:
      fields:
        - {label: {en: TemplateID, zh: 模板 ID}, value: '{{ result.TemplateID }}'}
        - {label: {en: RequestID, zh: 请求 ID}, value: '{{ result.RequestID }}'}
        - {label: {en: StatusCode, zh: 状态码}, value: '{{ result.StatusCode }}'}
        - {label: {en: Message, zh: 消息}, value: '{{ result.Message }}'}
