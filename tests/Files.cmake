register_program(cpu host arrays arrays)
