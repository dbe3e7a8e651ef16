version: 1
extends: [../flights]
