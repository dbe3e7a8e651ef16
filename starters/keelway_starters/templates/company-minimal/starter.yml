version: 1
description: The platform's conventions and one small node, with no data libraries.
extends: [../parts/platform]
