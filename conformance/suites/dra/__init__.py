"""DRA drivers, called over their plugin sockets as a kubelet calls them."""
