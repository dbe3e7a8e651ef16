audience: world
