version: 1
project: compat
state: file://state
toolchain: {providers: conda-forge}
clusters:
  dev:
    approvePlan: auto
    environment: test
    modules:
      first:
        source: ./modules/pet
        vars: {password: not-a-real-password, sizes: {big: 9007199254740993}}
        hooks: {postDestroy: touch destroyed}
      second:
        source: ./modules/pet
        vars: {password: "${{ modules.first.login }}", sizes: {}}
    handoff:
      pet: ${{ modules.second.name }}
