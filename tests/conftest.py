import signal

# A job in the background inherits an ignored SIGINT, under which the tests of Ctrl-C would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)
