version: 1
description: The flights report, run for each tenant in storage of its own.
extends: [company-default]
