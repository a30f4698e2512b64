# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about `deploy`, images and registered templates.
errors:
  no_team:
    code: General
    message:
      en: The account has no team in {{ region }}
      zh: 该账号在 {{ region }} 没有团队
    suggestion:
      en: Create one in the Function Compute console, or give --team-id or --region.
      zh: 请在函数计算控制台创建团队，或指定 --team-id 或 --region。
  namespace_needed:
    code: Usage
    message:
      en: No ACR namespace is set
      zh: 未设置 ACR 命名空间
    suggestion:
      en: Give --acr-namespace, or run 'abx config init --build'.
      zh: 请指定 --acr-namespace，或运行“abx config init --build”。
  registry_needed:
    code: Usage
    message:
      en: An enterprise instance has a registry host of its own
      zh: 企业版实例有自己的镜像仓库地址
    suggestion:
      en: Give --acr-registry, as in NAME-registry.{{ region }}.cr.aliyuncs.com.
      zh: 请指定 --acr-registry，例如 NAME-registry.{{ region }}.cr.aliyuncs.com。
  invalid_image_part:
    code: Usage
    message:
      en: "'{{ value }}' cannot be part of an image's name"
      zh: “{{ value }}”不能用于镜像名称
    suggestion:
      en: 'Give another with {{ option }}: lower-case letters and digits, with . _ or - between them.'
      zh: 请用 {{ option }} 另行指定：小写字母和数字，中间可以有 .、_ 或 -。
  start_needs_generation_2:
    code: Usage
    message:
      en: Alibaba Cloud takes a start or ready command on generation 2 only
      zh: 阿里云只在第二代沙箱上接受启动命令和就绪命令
    suggestion:
      en: Add --generation 2, or leave the commands out.
      zh: 请加上 --generation 2，或去掉这些命令。
  no_access_key:
    code: CredentialsRejected
    message:
      en: No Alibaba Cloud AccessKey is set
      zh: 未设置阿里云 AccessKey
    suggestion:
      en: Run 'abx config init --build', or set ALICLOUD_ACCESS_KEY_ID and ALICLOUD_ACCESS_KEY_SECRET.
      zh: 请运行“abx config init --build”，或设置 ALICLOUD_ACCESS_KEY_ID 和 ALICLOUD_ACCESS_KEY_SECRET。
  image_unusable:
    code: CreateFailed
    message:
      en: 'Cannot use the image: {{ cause }}'
      zh: 无法使用该镜像：{{ cause }}
    suggestion:
      en: Correct the image or its start command, and publish it again.
      zh: 请修正镜像或其启动命令后重新发布。
  image_not_found:
    code: TemplateNotFound
    message:
      en: "Image {{ image }} wasn't found: {{ cause }}"
      zh: 找不到镜像 {{ image }}：{{ cause }}
    suggestion:
      en: Check its name and tag.
      zh: 请检查名称和标签。
  registration_failed:
    code: TemplateBuildFailed
    message:
      en: 'The template could not be registered: {{ reason }}'
      zh: 无法注册模板：{{ reason }}
    suggestion:
      en: Check the options; --verbose shows each request.
      zh: 请检查各个选项；--verbose 会显示每个请求。
  template_build_failed:
    code: TemplateBuildFailed
    message:
      en: 'Template build failed ({{ template }}): {{ reason }}'
      zh: 模板构建失败（{{ template }}）：{{ reason }}
    suggestion:
      en: Correct that and build again, or remove it with 'abx template delete {{ template }}'.
      zh: 请修正后重新构建，或用“abx template delete {{ template }}”删除它。
  template_build_timed_out:
    code: TemplateBuildTimedOut
    message:
      en: Template {{ template }} was not ready after {{ seconds }} s
      zh: 模板 {{ template }} 在 {{ seconds }} 秒后仍未就绪
    suggestion:
      en: The build continues; follow it with 'abx template info {{ template }}'.
      zh: 构建仍在继续；可用“abx template info {{ template }}”查看。
  template_exists:
    code: TemplateExists
    message:
      en: 'Template {{ name }} exists and was not replaced: {{ reason }}'
      zh: 模板 {{ name }} 已存在，未被替换：{{ reason }}
    suggestion:
      en: Choose another name, or remove the old one with 'abx template delete'.
      zh: 请换一个名称，或用“abx template delete”删除原有模板。
  image_build_failed:
    code: ImageBuildFailed
    message:
      en: "'{{ command }}' failed"
      zh: “{{ command }}”失败
    suggestion:
      en: Correct the Dockerfile or the name of the image; --verbose shows all the output.
      zh: 请修正 Dockerfile 或镜像名称；--verbose 会显示完整输出。
  push_failed:
    code: ImageTransferFailed
    message:
      en: Cannot push {{ image }}
      zh: 无法推送 {{ image }}
    suggestion:
      en: Check that the namespace exists and is yours, and run this again; finished layers are not sent twice.
      zh: 请确认该命名空间存在且属于您，然后重新运行；已完成的层不会重复上传。
  pull_failed:
    code: ImageTransferFailed
    message:
      en: 'Cannot pull {{ image }}: {{ cause }}'
      zh: 无法拉取 {{ image }}：{{ cause }}
    suggestion:
      en: Check the network, HTTPS_PROXY and SSL_CERT_FILE; finished layers are kept for the next try.
      zh: 请检查网络、HTTPS_PROXY 和 SSL_CERT_FILE；已完成的层会保留供下次使用。
  login_failed:
    code: RegistryLoginFailed
    message:
      en: "Cannot log in to {{ registry }}: {{ cause }}"
      zh: 无法登录 {{ registry }}：{{ cause }}
    suggestion:
      en: >-
        Check the user and password, or the AccessKey. A personal instance made since September 2024 has its own host
        (crpi-…) and a fixed password; 'abx config init --build' asks for both.
      zh: 请检查用户名和密码或 AccessKey。2024 年 9 月之后创建的个人版实例有独立的主机名（crpi-…）和固定密码，可通过“abx config init --build”设置。
  pull_denied:
    code: RegistryLoginFailed
    message:
      en: The registry does not let you read {{ image }}
      zh: 镜像仓库不允许读取 {{ image }}
    suggestion:
      en: >-
        Check the name. If it is private, run 'docker login' or 'podman login', or give --registry-username and
        --registry-password.
      zh: 请检查名称。如果是私有镜像，请先运行“docker login”或“podman login”，或提供 --registry-username 和 --registry-password。
  no_engine:
    code: NoContainerEngine
    message:
      en: Neither Docker nor Podman answers
      zh: Docker 和 Podman 均无响应
    suggestion:
      en: >-
        Install one and start it. An image that is already in a registry needs neither: see 'abx template from-image'.
      zh: 请安装并启动其中之一。如果镜像已在仓库中，则两者都不需要，见“abx template from-image”。
  cannot_publish:
    code: Unsupported
    message:
      en: Provider {{ provider }} does not support this way of publishing
      zh: 无法以这种方式发布到提供方 {{ provider }}
    suggestion:
      en: Choose another with --provider. A service with E2B's build routes takes 'abx template create'.
      zh: 请用 --provider 选择其他提供方。提供 E2B 构建接口的服务可以使用“abx template create”。
  team_needed:
    code: Usage
    message:
      en: "abx cannot tell which team in {{ region }} the API key belongs to: {{ teams }}"
      zh: abx 无法判断 API 密钥属于 {{ region }} 的哪个团队：{{ teams }}
    suggestion:
      en: >-
        Give that team with --team-id, or store it with 'abx config set team_id ID'. The console shows each key's team.
      zh: 请用 --team-id 指定该团队，或用“abx config set team_id ID”保存。控制台中可以查看每个密钥所属的团队。
  generation_differs:
    code: TemplateExists
    message:
      en: Template {{ name }} is of generation {{ existing }}, and cannot be changed to generation {{ wanted }}
      zh: 模板 {{ name }} 是第 {{ existing }} 代模板，无法改为第 {{ wanted }} 代
    suggestion:
      en: Deploy under another name with --alias, or first remove it with 'abx template delete'.
      zh: 请用 --alias 换一个名称发布，或先用“abx template delete”删除它。
  image_not_amd64:
    code: ImageTransferFailed
    message:
      en: "{{ image }} is built for {{ platform }}, and Alibaba Cloud runs only linux/amd64"
      zh: "{{ image }} 是为 {{ platform }} 构建的，而阿里云只能运行 linux/amd64 镜像"
    suggestion:
      en: Nothing was pushed. Build it again with --platform linux/amd64.
      zh: 未推送任何内容。请使用 --platform linux/amd64 重新构建。
  image_has_several_manifests:
    code: ImageTransferFailed
    message:
      en: "{{ image }} has attestations or several platforms, which Alibaba Cloud cannot convert"
      zh: "{{ image }} 带有构建证明（attestation）或包含多个平台，阿里云无法转换"
    suggestion:
      en: Nothing was pushed. Build it again with 'docker buildx build --provenance=false --platform linux/amd64'.
      zh: 未推送任何内容。请用“docker buildx build --provenance=false --platform linux/amd64”重新构建。
  template_command_missing:
    code: Unsupported
    message:
      en: Provider {{ provider }} does not offer 'abx {{ command }}'
      zh: 提供方 {{ provider }} 不支持“abx {{ command }}”
    suggestion:
      en: Its templates stay on this machine. Make one with 'abx deploy' or 'abx template from-image'.
      zh: 它的模板只保存在本机。请用“abx deploy”或“abx template from-image”创建模板。
  build_steps_not_offered:
    code: Unsupported
    message:
      en: Provider {{ provider }} builds a template only from a finished image, and runs no Dockerfile steps
      zh: 提供方 {{ provider }} 只能用现成的镜像构建模板，不会执行 Dockerfile 中的步骤
    suggestion:
      en: Nothing was created. 'abx deploy' builds the Dockerfile on this machine and publishes the image.
      zh: 未创建任何资源。“abx deploy”会在本机构建 Dockerfile 并发布镜像。

messages:
  stage:
    en: '[{{ number }}/{{ count }}] {{ title }}'
    zh: '[{{ number }}/{{ count }}] {{ title }}'
  stage_checking:
    en: Checking the engine and the credentials
    zh: 正在检查容器引擎和凭据
  stage_building:
    en: Building {{ image }}
    zh: 正在构建 {{ image }}
  stage_pushing:
    en: Pushing {{ image }}
    zh: 正在推送 {{ image }}
  stage_pulling:
    en: Pulling {{ image }}
    zh: 正在拉取 {{ image }}
  stage_storing:
    en: Unpacking its layers
    zh: 正在解压镜像层
  stage_registering:
    en: Creating template {{ name }}
    zh: 正在创建模板 {{ name }}
  stage_waiting:
    en: Waiting for template {{ template }}
    zh: 正在等待模板 {{ template }} 就绪
  confirm_deploy:
    en: Push {{ image }} and create template {{ name }} in {{ region }}? Alibaba Cloud may charge for both.
    zh: 推送 {{ image }} 并在 {{ region }} 创建模板 {{ name }}？两者都可能产生阿里云费用。
  left_nothing:
    en: Nothing was created in the cloud.
    zh: 云上没有创建任何资源。
  left_layers:
    en: Some layers may be in ACR, but there is no new template.
    zh: 部分镜像层可能已在 ACR 中，但没有创建模板。
  left_image:
    en: "{{ image }} is in ACR; 'abx template from-image' can register it without another build."
    zh: '{{ image }} 已在 ACR 中；可用“abx template from-image”直接注册，无需重新构建。'
  left_template:
    en: '{{ image }} is in ACR, and template {{ template }} exists.'
    zh: '{{ image }} 已在 ACR 中，模板 {{ template }} 也已存在。'
  replacing_template:
    en: Template {{ name }} exists, so it is given the new image.
    zh: 模板 {{ name }} 已存在，将改用新的镜像。
  rebuild_unseen:
    en: The service took the new image but showed no new build. If sandboxes have the old one, use a new --tag.
    zh: 服务已接受新镜像，但没有显示新的构建。如果沙箱仍是旧内容，请换一个 --tag。
  start_left_out:
    en: >-
      template.yaml's start and ready commands are left out, since they need generation 2. Add --generation 2 if the
      account may use it.
    zh: template.yaml 中的启动命令和就绪命令需要第二代沙箱，已忽略。如果账号有权使用，请加上 --generation 2。
  other_region:
    en: '{{ registry }} is not in {{ region }}, and a sandbox must be in the region of its image.'
    zh: '{{ registry }} 不在 {{ region }}，而沙箱必须与镜像位于同一地域。'
  confirm_delete:
    en: Delete {{ templates }}?
    zh: 删除 {{ templates }}？
  confirm_publish:
    en: Make {{ templates }} public?
    zh: 向所有人公开 {{ templates }}？
  confirm_unpublish:
    en: Make {{ templates }} private?
    zh: 取消公开 {{ templates }}？
  template_deleted:
    en: Template {{ templates }} deleted.
    zh: 已删除模板 {{ templates }}。
  template_changed:
    en: Template {{ templates }} changed.
    zh: 已修改模板 {{ templates }}。
  runtime_options_unused:
    en: "These options have no effect on the local provider: {{ options }}."
    zh: 以下选项在 local 提供方上不起作用：{{ options }}。
  not_even:
    en: it must be an even number
    zh: 必须是偶数
  not_an_image:
    en: "'{{ value }}' is not an image like registry/namespace/name:tag"
    zh: “{{ value }}”不是形如 registry/namespace/name:tag 的镜像
  same_as_source:
    en: it is the image itself
    zh: 不能与源镜像相同
  half_a_login:
    en: a user and a password go together
    zh: 用户名和密码必须同时提供
  source_absent:
    en: "'{{ source }}' matches no file, or only ignored ones"
    zh: “{{ source }}”没有匹配的文件，或匹配的文件都已被忽略
  digest_differs:
    en: a layer's content is not what its digest says
    zh: 镜像层的内容与其摘要不符
  too_many_layers:
    en: it has more than {{ limit }} layers
    zh: 镜像层超过 {{ limit }} 个
  other_platform:
    en: it is built for {{ platform }}
    zh: 它是为 {{ platform }} 构建的
  team_id_needs_no_listing:
    en: With --team-id, the AccessKey needs no permission to list teams.
    zh: 指定 --team-id 后，AccessKey 就不需要列出团队的权限。
  team_read_only:
    en: read-only
    zh: 只读
  how_to_keep_team:
    en: "To keep this choice: abx config set team_id {{ team }}"
    zh: 如需保存该选择：abx config set team_id {{ team }}
  template_name_long:
    en: Alibaba Cloud may refuse the template name {{ name }}, which has more than {{ limit }} characters.
    zh: 模板名称 {{ name }} 超过 {{ limit }} 个字符，阿里云可能会拒绝。
  vpc_not_set:
    en: >-
      Alibaba Cloud pulls from an enterprise registry through its VPC, and none is set. If the template's build fails,
      give --vpc-id, --vswitch-ids and --security-group-id.
    zh: 阿里云通过 VPC 从企业版镜像仓库拉取镜像，但当前未设置 VPC。如果模板构建失败，请指定 --vpc-id、--vswitch-ids 和 --security-group-id。
  docker_login_unusable:
    en: "Docker's login for {{ registry }} was not used: {{ cause }}"
    zh: 未使用 Docker 中保存的 {{ registry }} 登录信息：{{ cause }}
  identity_token:
    en: it is an identity token, which only Docker can exchange
    zh: 它是身份令牌，只有 Docker 能够使用
  team_follows_api_key:
    en: "--team-id has no effect with --legacy-api, where the template belongs to the API key's team."
    zh: 使用 --legacy-api 时 --team-id 不起作用，模板属于 API 密钥所在的团队。
