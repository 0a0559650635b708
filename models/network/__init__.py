"""The network, in torch. `whole.Network` joins the parts."""
