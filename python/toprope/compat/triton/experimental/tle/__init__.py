"""`triton.experimental.tle`: the language extensions of FlagTree, another fork of Triton for Ascend."""
