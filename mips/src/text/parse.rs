pub fn parse_module() {}
