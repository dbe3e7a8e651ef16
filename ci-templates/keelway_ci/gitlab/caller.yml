include:
  - local: .gitlab/keelway.yml
