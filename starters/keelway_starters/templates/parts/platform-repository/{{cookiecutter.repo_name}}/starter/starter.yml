version: 1
description: A project on the {{ cookiecutter.company }} data platform.
# `keelway starter list` shows the others. company-default has an example on real data.
extends: [company-minimal]
