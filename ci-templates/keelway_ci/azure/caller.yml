trigger: [main, master]

jobs:
  - template: .azure/keelway.yml
