"""ResNet-50, which gives each image one vector."""
