# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# What abx says about the questions of `config init`.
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
