version: 1
description: The flights report, and a scikit-learn model with typed parameters and MLflow.
extends: [company-default]
