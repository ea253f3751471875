"""SigLIP, which matches images with sentences."""
