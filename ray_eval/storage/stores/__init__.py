"""The places where files lie. Each is a module with the functions of `local`, and `dispatch` picks one by URI."""
