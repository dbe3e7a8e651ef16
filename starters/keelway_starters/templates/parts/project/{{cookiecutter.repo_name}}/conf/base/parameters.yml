# Values that several pipelines share. A node takes one as the input `params:NAME`.
