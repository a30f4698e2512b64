# The calls of Alibaba Cloud's own APIs that publishing needs. Each request is signed with an AccessKey.
#
# Teams and templates are under https://<product>.<region>.aliyuncs.com/pop/<version>, with the product and
# the version of the provider in ../providers.yaml. Container Registry's logins are at cr.<region>.aliyuncs.com.
#
# The management API refuses a body with an unknown field or a null, so what is unset must be left out.
#
#   x-action, x-version  what the signature names the call by; the version is otherwise the provider's
#   x-repeatable         as in platform.openapi.yaml
openapi: 3.0.3
info:
  title: Alibaba Cloud template management
  version: 0.3.0

paths:
  /teams:
    get:
      operationId: list_teams
      summary: One page of the account's teams
      x-action: ListTeams
      x-repeatable: true
      parameters:
        - {name: pageNumber, in: query, schema: {type: integer, format: int64}}
      responses:
        '200':
          description: The page
          content: {application/json: {schema: {$ref: '#/components/schemas/Teams'}}}

  /templates:
    post:
      operationId: create_template
      summary: Register an image; the service then builds the template. 409 if the name is taken
      x-action: CreateTemplate
      requestBody: &definition
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Definition'}}}
      responses: &accepted
        '200':
          description: The template's id
          content: {application/json: {schema: {$ref: '#/components/schemas/Accepted'}}}
    get:
      operationId: list_templates
      summary: One page of a team's templates
      x-action: ListTemplates
      x-repeatable: true
      parameters:
        - &teamID {name: teamID, in: query, required: true, schema: {type: string}}
        - {name: maxResults, in: query, schema: {type: integer, format: int64}}
        - {name: nextToken, in: query, schema: {type: string}}
      responses:
        '200':
          description: The page
          content: {application/json: {schema: {$ref: '#/components/schemas/Templates'}}}

  /templates/{templateID}:
    get:
      operationId: get_template
      summary: Describe a template and its build
      x-action: GetTemplate
      x-repeatable: true
      parameters: &one [{name: templateID, in: path, required: true, schema: {type: string}}, *teamID]
      responses:
        '200':
          description: The template
          content: {application/json: {schema: {$ref: '#/components/schemas/Template'}}}
    put:
      operationId: update_template
      summary: Give a template a new image. The body has no name, team or generation
      x-action: UpdateTemplate
      parameters: *one
      requestBody: *definition
      responses: *accepted

  /tokens:
    get:
      operationId: get_personal_login
      summary: A temporary login for the personal edition. It takes the older signature, HMAC-SHA1
      x-action: GetAuthorizationToken
      x-version: '2016-06-07'
      x-repeatable: true
      responses:
        '200':
          description: The login
          content: {application/json: {schema: {$ref: '#/components/schemas/PersonalReply'}}}

  /:
    post:
      operationId: get_enterprise_login
      summary: A temporary login for an instance of the enterprise edition
      x-action: GetAuthorizationToken
      x-version: '2018-12-01'
      x-repeatable: true
      parameters: [{name: InstanceId, in: query, required: true, schema: {type: string}}]
      responses:
        '200':
          description: The login
          content: {application/json: {schema: {$ref: '#/components/schemas/EnterpriseLogin'}}}

components:
  schemas:
    Teams:
      type: object
      properties:
        teams: {type: array, items: {$ref: '#/components/schemas/Team'}}
        total: {type: integer, format: int64}

    Team:
      type: object
      properties:
        teamID: &text {type: string}
        teamName: *text
        status: *text
        readOnly: {type: boolean}

    Definition:
      type: object
      properties:
        name: *text
        teamID: *text
        runtimeConfig: {$ref: '#/components/schemas/RuntimeConfig'}
        buildConfig: {$ref: '#/components/schemas/BuildConfig'}

    RuntimeConfig:
      type: object
      properties:
        cpu: {type: number, format: double}
        memorySize: &count {type: integer, format: int64}
        diskSize: *count
        internetAccess: &switch {type: boolean}
        sandboxConfig: {$ref: '#/components/schemas/SandboxConfig'}

    SandboxConfig:
      type: object
      properties:
        <<: &image
          image: *text
          registryType: *text
          acrInstanceId: *text
          registryConfig: {$ref: '#/components/schemas/RegistryConfig'}
        generation: *count
        startCommand: *text
        readyCommand: *text
        steps: {type: array, items: {type: object}}

    RegistryConfig:
      type: object
      properties:
        authConfig: {$ref: '#/components/schemas/AuthConfig'}
        networkConfig: {$ref: '#/components/schemas/NetworkConfig'}

    AuthConfig:
      type: object
      required: [userName, password]
      properties:
        userName: *text
        password: &secret {type: string, format: password}

    NetworkConfig:
      type: object
      properties:
        vpcId: *text
        vSwitchId: *text
        securityGroupId: *text

    BuildConfig:
      type: object
      properties:
        envdInject: {$ref: '#/components/schemas/EnvdInject'}
        copy: {$ref: '#/components/schemas/ImageCopy'}

    EnvdInject:
      type: object
      properties:
        enabled: *switch

    ImageCopy:
      type: object
      properties:
        <<: *image
        enabled: *switch

    Accepted:
      type: object
      properties:
        templateID: *text
        requestId: *text
        message: *text

    Templates:
      type: object
      properties:
        templates: {type: array, items: {$ref: '#/components/schemas/Template'}}
        nextToken: *text

    Template:
      type: object
      properties:
        templateID: *text
        name: *text
        teamID: *text
        teamName: *text
        createdTime: *text
        resourceGroupID: *text
        runtimeConfig: {type: object}
        status: {$ref: '#/components/schemas/Status'}
        requestId: *text

    Status:
      type: object
      properties:
        state: *text
        finishedAt: *text
        reason: {$ref: '#/components/schemas/Reason'}

    Reason:
      type: object
      properties:
        message: *text
        step: *text

    PersonalReply:
      type: object
      properties:
        data: {$ref: '#/components/schemas/PersonalLogin'}
        message: *text

    PersonalLogin:
      type: object
      required: [tempUserName, authorizationToken]
      properties:
        tempUserName: *text
        authorizationToken: *secret

    EnterpriseLogin:
      type: object
      properties:
        TempUsername: *text
        AuthorizationToken: *secret
        Code: *text
