"""The vertex engine: gather, apply and scatter."""
