components:
  schemas:
    TemplateReference:
      type: string
      description: A template's name, which means its tag `latest`, or `name:tag`, or `name@version`.
      minLength: 1
      maxLength: 128
      pattern: '^[^\x00]*$'
      example: my-app:stable
