"""The interactive tracks of DAVIS 2017 and MOSEv2: masks that are refined over rounds."""
