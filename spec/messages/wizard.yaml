# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about the questions of `config init`.
messages:
  wizard_intro:
    en: Press Enter to keep the value in brackets or to skip, and Ctrl-C to leave without saving.
    zh: 按回车保留方括号中的值或跳过；按 Ctrl-C 退出且不保存。
  wizard_step:
    en: '{{ step }}/{{ steps }} {{ question }}{{ current }}: '
    zh: '{{ step }}/{{ steps }} {{ question }}{{ current }}：'
  wizard_api_key:
    en: Sandbox API key (sandbox_api_key / ABX_SANDBOX_API_KEY, input masked)
    zh: 沙箱 API 密钥（sandbox_api_key / ABX_SANDBOX_API_KEY，以星号显示）
  wizard_region:
    en: Region
    zh: 地域
  wizard_namespace:
    en: ACR namespace (needed by abx template install / build / deploy)
    zh: ACR 命名空间（abx template install / build / deploy 需要）
  wizard_key_id:
    en: Alibaba Cloud AccessKey ID (template deploy / ACR push)
    zh: 阿里云 AccessKey ID（用于部署模板和推送 ACR）
  wizard_key_secret:
    en: Alibaba Cloud AccessKey Secret (input masked)
    zh: 阿里云 AccessKey Secret（以星号显示）
  wizard_llm_key:
    en: LLM API key (DashScope/ModelStudio, input masked)
    zh: 大模型 API 密钥（DashScope / 百炼，以星号显示）
  wizard_provider:
    en: Provider (a number above, or an id)
    zh: 提供方（输入上面的编号或 ID）
  wizard_team:
    en: Team ID of the API key (needed if the account has several teams)
    zh: API 密钥所属团队的 ID（账号有多个团队时必填）
  wizard_registry:
    en: ACR registry host, as its console shows it (Enter for registry.<region>.aliyuncs.com)
    zh: ACR 镜像仓库地址，见其控制台（回车使用 registry.<region>.aliyuncs.com）
  wizard_registry_user:
    en: ACR user name (needed for a crpi-… host; Enter to log in with the AccessKey)
    zh: ACR 用户名（crpi-… 地址必填；回车则使用 AccessKey 登录）
  wizard_registry_password:
    en: ACR fixed password (input masked)
    zh: ACR 固定密码（以星号显示）
  wizard_instance:
    en: ACR Enterprise instance ID (cri-…)
    zh: ACR 企业版实例 ID（cri-…）
  wizard_vpc:
    en: VPC ID that is attached to the instance
    zh: 该实例绑定的 VPC ID
  wizard_vswitches:
    en: The VPC's vSwitch IDs, separated by commas
    zh: 该 VPC 的交换机 ID，以逗号分隔
  wizard_security_group:
    en: The VPC's security group ID
    zh: 该 VPC 的安全组 ID
